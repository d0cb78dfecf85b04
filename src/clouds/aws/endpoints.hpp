#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "net/network.hpp"

// Which host serves a service depends on the region and its partition, and a queue's URL names its region.
namespace lifeboat::aws {

bool is_region_name(std::string_view text);

// The region that a queue's host name gives away, or nothing.
std::string region_of_queue(const net::Url& queue);

// The public endpoint, in the region's partition.
net::Url service_url(std::string_view service, std::string_view region);

// The queue's own host, which may be a VPC endpoint, unless that is a legacy one.
net::Url queue_service_url(const net::Url& queue);

// Through the proxy that the environment chooses.
Result<std::shared_ptr<net::HttpClient>> open_service(net::Network& network, const net::Url& url,
                                                      const Environment& environment);

}  // namespace lifeboat::aws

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

// Where a service is called: at --aws-endpoint, or where the SDKs' variables say, or else at its public endpoint. SQS
// is called at the `queue`'s own host, which may be a VPC endpoint.
Result<net::Url> endpoint_of(std::string_view service, std::string_view region, const std::optional<net::Url>& chosen,
                             const std::optional<net::Url>& queue, const Environment& environment);

// With the proxy and the certificate authorities that the environment chooses.
Result<std::shared_ptr<net::HttpClient>> open_service(net::Network& network, const net::Url& url,
                                                      const Environment& environment);

}  // namespace lifeboat::aws

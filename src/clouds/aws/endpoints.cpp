#include "clouds/aws/endpoints.hpp"

#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "net/proxy.hpp"

namespace lifeboat::aws {
namespace {

struct Partition {
  std::string_view region_prefix;
  std::string_view domain;
};

constexpr auto partitions = std::to_array<Partition>({
    {"cn-", "amazonaws.com.cn"},
    {"eusc-", "amazonaws.eu"},
    {"us-iso-", "c2s.ic.gov"},
    {"us-isob-", "sc2s.sgov.gov"},
    {"us-isof-", "csp.hci.ic.gov"},
    {"eu-isoe-", "cloud.adc-e.uk"},
    {"", "amazonaws.com"},
});

}  // namespace

bool is_region_name(std::string_view text) {
  return !text.empty() && text.size() < 64 &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

std::string region_of_queue(const net::Url& queue) {
  if (queue.host == "queue.amazonaws.com") {
    return "us-east-1";
  }
  const auto labels = split(queue.host, '.');
  for (std::size_t index = 0; index + 2 < labels.size(); ++index) {
    const bool modern = labels[index] == "sqs" || labels[index] == "sqs-fips";
    const std::string_view region = modern ? labels[index + 1] : labels[index];
    if ((modern || labels[index + 1] == "queue") && is_region_name(region) && std::ranges::count(region, '-') >= 2) {
      return std::string(region);
    }
  }
  return "";
}

net::Url service_url(std::string_view service, std::string_view region) {
  const auto* partition =
      std::ranges::find_if(partitions, [&](const Partition& each) { return region.starts_with(each.region_prefix); });
  return {.secure = true, .host = fmt::format("{}.{}.{}", service, region, partition->domain), .port = 443};
}

net::Url queue_service_url(const net::Url& queue) {
  if (const std::string region = region_of_queue(queue); !region.empty() && queue.host.contains("queue.amazonaws.")) {
    return service_url("sqs", region);
  }
  return {.secure = queue.secure, .host = queue.host, .port = queue.port};
}

Result<std::shared_ptr<net::HttpClient>> open_service(net::Network& network, const net::Url& url,
                                                      const Environment& environment) {
  const auto proxy = net::proxy_for(url, environment);
  if (!proxy) {
    return std::unexpected(proxy.error());
  }
  return network.open({.url = url, .proxy = *proxy});
}

}  // namespace lifeboat::aws

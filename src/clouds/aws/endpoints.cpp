#include "clouds/aws/endpoints.hpp"

#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "net/address.hpp"

namespace lifeboat::aws {
namespace {

struct Partition {
  std::string_view region_prefix;
  std::string_view domain;
  std::string_view dual_stack_domain;
};

constexpr auto partitions = std::to_array<Partition>({
    {"cn-", "amazonaws.com.cn", "api.amazonwebservices.com.cn"},
    {"eusc-", "amazonaws.eu", "api.amazonwebservices.eu"},
    {"us-iso-", "c2s.ic.gov", "api.aws.ic.gov"},
    {"us-isob-", "sc2s.sgov.gov", "api.aws.scloud"},
    {"us-isof-", "csp.hci.ic.gov", "api.aws.hci.ic.gov"},
    {"eu-isoe-", "cloud.adc-e.uk", "api.cloud-aws.adc-e.uk"},
    {"", "amazonaws.com", "api.aws"},
});

bool is_set(const Environment& environment, std::string_view variable) {
  return to_lower(trim(environment.get(variable))) == "true";
}

net::Url public_url(std::string_view service, std::string_view region, const Environment& environment) {
  const auto* partition =
      std::ranges::find_if(partitions, [&](const Partition& each) { return region.starts_with(each.region_prefix); });
  const bool dual_stack = is_set(environment, "AWS_USE_DUALSTACK_ENDPOINT");
  // GovCloud's plain endpoints are the FIPS ones.
  const bool fips = is_set(environment, "AWS_USE_FIPS_ENDPOINT") && (dual_stack || !region.starts_with("us-gov-"));
  return {.secure = true,
          .host = fmt::format("{}{}.{}.{}", service, fips ? "-fips" : "", region,
                              dual_stack ? partition->dual_stack_domain : partition->domain),
          .port = 443};
}

std::string endpoint_variable(std::string_view service, const Environment& environment) {
  std::string own = "AWS_ENDPOINT_URL_";
  std::ranges::transform(service == "autoscaling" ? "auto_scaling" : service, std::back_inserter(own),
                         [](char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c; });
  return trim(environment.get(own)).empty() ? "AWS_ENDPOINT_URL" : own;
}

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

Result<net::Url> endpoint_of(std::string_view service, std::string_view region, const std::optional<net::Url>& chosen,
                             const std::optional<net::Url>& queue, const Environment& environment) {
  if (chosen) {
    return *chosen;
  }
  const std::string variable = endpoint_variable(service, environment);
  if (const std::string text = environment.get(variable);
      !trim(text).empty() && !is_set(environment, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS")) {
    const auto url = net::parse_url(text);
    return url ? url : fail_while(variable, url.error());
  }
  const bool is_public =
      !queue || (!region_of_queue(*queue).empty() &&
                 (queue->host.contains("queue.amazonaws.") || queue->host == public_url(service, region, {}).host));
  return is_public ? public_url(service, region, environment)
                   : net::Url{.secure = queue->secure, .host = queue->host, .port = queue->port};
}

Result<std::shared_ptr<net::HttpClient>> open_service(net::Network& network, const net::Url& url,
                                                      const Environment& environment) {
  const auto proxy = net::proxy_for(url, environment);
  RETURN_IF_ERROR(proxy);
  const std::string bundle = environment.get("AWS_CA_BUNDLE");
  const auto authorities = bundle.empty() || !url.secure ? "" : read_file(bundle);
  RETURN_IF_ERROR_WHILE("AWS_CA_BUNDLE", authorities);
  return network.open({.url = url, .tls = {.authorities = *authorities}, .proxy = *proxy});
}

}  // namespace lifeboat::aws

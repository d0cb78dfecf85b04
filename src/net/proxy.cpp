
#include <algorithm>

#include "core/base/text.hpp"
#include "net/address.hpp"

namespace lifeboat::net {
namespace {

std::string in_either_case(const Environment& environment, std::string_view name) {
  const std::string value = environment.get(name);
  return value.empty() ? environment.get(to_lower(name)) : value;
}

bool is_in_network(const std::string& host, std::string_view network, std::string_view length) {
  const auto address = IpAddress::parse(host);
  const auto base = IpAddress::parse(std::string(network));
  const auto bits = parse_integer(length);
  return address && base && bits && *bits >= 0 && *bits <= 128 &&
         address->shares_prefix(*base, static_cast<unsigned>(*bits));
}

// One entry of NO_PROXY, as Go reads it, so that kubectl and Lifeboat agree.
bool is_exempted_by(std::string_view entry, const Url& target) {
  if (entry == "*") {
    return true;
  }
  if (const auto slash = entry.find('/'); slash != std::string_view::npos) {
    return is_in_network(target.host, entry.substr(0, slash), entry.substr(slash + 1));
  }
  const auto colon = entry.rfind(':');
  if (colon != std::string_view::npos && (entry.find(':') == colon || entry.contains("]:"))) {
    if (parse_integer(entry.substr(colon + 1)) != target.port) {
      return false;
    }
    entry = entry.substr(0, colon);
  }
  if (entry.starts_with('[') && entry.ends_with(']')) {
    entry = entry.substr(1, entry.size() - 2);
  }
  if (const auto address = IpAddress::parse(target.host)) {
    return address == IpAddress::parse(std::string(entry));
  }
  const std::string domain = to_lower(entry.starts_with("*.") ? entry.substr(1) : entry);
  return domain.starts_with('.') ? target.host.ends_with(domain)
                                 : target.host == domain || target.host.ends_with("." + domain);
}

}  // namespace

Result<std::optional<Url>> proxy_for(const Url& target, const Environment& environment) {
  const std::string_view variable = target.secure ? "HTTPS_PROXY" : "HTTP_PROXY";
  const std::string setting = in_either_case(environment, variable);
  const std::string exemptions = in_either_case(environment, "NO_PROXY");
  if (setting.empty() ||
      std::ranges::any_of(split(exemptions, ','), [&](auto entry) { return is_exempted_by(entry, target); })) {
    return std::nullopt;
  }
  const auto proxy = parse_proxy_url(setting);
  RETURN_IF_ERROR_WHILE(variable, proxy);
  // A proxy on another machine would reach its own loopback, not ours.
  if (is_loopback(target.host) && !is_loopback(proxy->host)) {
    return std::nullopt;
  }
  return *proxy;
}

}  // namespace lifeboat::net

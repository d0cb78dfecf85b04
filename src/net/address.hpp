#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "net/url.hpp"
#include "runtime/files.hpp"

// IP addresses as values, for sockets and for matching NO_PROXY.
namespace lifeboat::net {

struct IpAddress {
  bool v6 = false;
  std::array<std::uint8_t, 16> bytes{};

  static std::optional<IpAddress> parse(const std::string& text);
  [[nodiscard]] bool shares_prefix(const IpAddress& other, unsigned bits) const;
  bool operator==(const IpAddress&) const = default;
};

bool is_loopback(const std::string& host);

// The proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY choose for `target`, if any.
Result<std::optional<Url>> proxy_for(const Url& target, const Environment& environment);

}  // namespace lifeboat::net

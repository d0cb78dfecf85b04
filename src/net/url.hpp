#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/result.hpp"

// URLs come from flags and kubeconfigs and can hold secrets, so they are parsed once, and an error never quotes one.
namespace lifeboat::net {

struct Url {
  bool secure = false;
  std::string host;  // An IPv6 address has no brackets here.
  std::uint16_t port = 0;
  std::string path;       // Encoded, and with no slash at the end.
  std::string target;     // The path and query exactly as they were given.
  std::string user_info;  // Decoded "user:password". A secret.
  bool is_socks = false;  // A proxy's.

  [[nodiscard]] std::string host_and_port() const;
  // For a Host header, which leaves a default port out.
  [[nodiscard]] std::string authority() const;
  // Safe to log.
  [[nodiscard]] std::string origin() const;
};

// An http or https URL. The error never quotes it, since it may hold a password.
Result<Url> parse_url(std::string_view text);
// As Go takes it: socks5, https, and any other scheme or none for http.
Result<Url> parse_proxy_url(std::string_view text);

// Percent-encodes all but the unreserved characters.
std::string url_encode(std::string_view text);

}  // namespace lifeboat::net

#include "net/url.hpp"

#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "core/base/text.hpp"

namespace lifeboat::net {
namespace {

std::uint16_t default_port(bool secure) { return secure ? 443 : 80; }

std::string bracketed(const std::string& host) { return host.contains(':') ? "[" + host + "]" : host; }

}  // namespace

std::string Url::host_and_port() const { return bracketed(host) + ":" + std::to_string(port); }

std::string Url::authority() const { return port == default_port(secure) ? bracketed(host) : host_and_port(); }

std::string Url::origin() const {
  return is_socks ? "socks5://" + host_and_port() : (secure ? "https://" : "http://") + authority();
}

Result<Url> parse_url(std::string_view text) {
  const auto parsed = boost::urls::parse_uri(trim(text));
  const std::string scheme = parsed ? to_lower(parsed->scheme()) : "";
  if (scheme != "http" && scheme != "https") {
    return fail("not a valid http:// or https:// URL");
  }
  Url url{.secure = scheme == "https",
          .host = to_lower(parsed->host_address()),
          .port = parsed->port_number(),
          .path = std::string(parsed->encoded_path()),
          .target = std::string(parsed->encoded_target()),
          .user_info = parsed->userinfo()};
  if (url.host.empty() || excerpt(url.host) != url.host || url.host.contains(' ')) {
    return fail("the URL has no valid host");
  }
  // Boost.URL 1.81 takes what follows the digits of a port for the path.
  if (!url.path.empty() && !url.path.starts_with('/')) {
    return fail("the URL's port is not a number");
  }
  if (parsed->port().empty()) {
    url.port = default_port(url.secure);
  } else if (const auto port = parse_integer(parsed->port()); port < 1 || port > 65535) {
    return fail("the URL's port is not between 1 and 65535");
  }
  while (url.path.ends_with('/')) {
    url.path.pop_back();
  }
  return url;
}

Result<Url> parse_proxy_url(std::string_view text) {
  constexpr std::uint16_t socks_port = 1080;
  const auto mark = text.find("://");
  const std::string scheme = mark == std::string_view::npos ? "" : to_lower(trim(text.substr(0, mark)));
  const std::string_view rest = trim(text.substr(mark == std::string_view::npos ? 0 : mark + 3));
  const std::string as_http = fmt::format("{}://{}", scheme == "https" ? "https" : "http", rest);
  auto url = parse_url(as_http);
  if (url && (scheme == "socks5" || scheme == "socks5h")) {
    url->is_socks = true;
    if (boost::urls::parse_uri(as_http)->port().empty()) {
      url->port = socks_port;
    }
  }
  return url;
}

std::string url_encode(std::string_view text) { return boost::urls::encode(text, boost::urls::unreserved_chars); }

}  // namespace lifeboat::net

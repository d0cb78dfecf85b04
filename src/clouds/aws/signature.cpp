#include "clouds/aws/signature.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "net/crypto.hpp"

namespace lifeboat::aws {
namespace {

constexpr std::string_view algorithm = "AWS4-HMAC-SHA256";

// Each segment is encoded again, on top of the encoding that it is sent with.
std::string canonical_path(std::string_view path) {
  std::string canonical;
  for (const std::string_view segment : split(path, '/')) {
    canonical += "/" + net::url_encode(segment);
  }
  return canonical.empty() || path.ends_with('/') ? canonical + "/" : canonical;
}

std::string with_single_spaces(std::string_view value) {
  const auto words = split(value, ' ');
  return join({words.begin(), words.end()}, " ");
}

}  // namespace

void sign(net::Request& request, const net::Url& server, Scope scope, const Keys& keys, Time now) {
  std::string stamp = format_whole_seconds(now);
  std::erase_if(stamp, [](char c) { return c == '-' || c == ':'; });
  request.headers.emplace_back("x-amz-date", stamp);
  if (!keys.session_token.empty()) {
    request.headers.emplace_back("x-amz-security-token", keys.session_token);
  }

  net::Headers covered = request.headers;
  covered.emplace_back("host", server.authority());
  std::ranges::sort(covered);
  std::string header_lines;
  std::string header_names;
  for (const auto& [name, value] : covered) {
    header_lines += fmt::format("{}:{}\n", name, with_single_spaces(value));
    header_names += (header_names.empty() ? "" : ";") + name;
  }
  const std::string canonical =
      fmt::format("{}\n{}\n\n{}\n{}\n{}", request.method, canonical_path(server.path + request.target), header_lines,
                  header_names, net::to_hex(net::sha256(request.body)));

  const std::string path = fmt::format("{}/{}/{}/aws4_request", stamp.substr(0, 8), scope.region, scope.service);
  std::string key = "AWS4" + keys.secret;
  for (const std::string_view part : split(path, '/')) {
    key = net::hmac_sha256(key, part);
  }
  const std::string text = fmt::format("{}\n{}\n{}\n{}", algorithm, stamp, path, net::to_hex(net::sha256(canonical)));
  request.headers.emplace_back(
      "authorization", fmt::format("{} Credential={}/{}, SignedHeaders={}, Signature={}", algorithm, keys.id, path,
                                   header_names, net::to_hex(net::hmac_sha256(key, text))));
}

}  // namespace lifeboat::aws

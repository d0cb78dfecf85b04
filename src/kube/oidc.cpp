#include <algorithm>

#include "core/base/text.hpp"
#include "kube/credentials.hpp"
#include "net/address.hpp"
#include "net/crypto.hpp"
#include "runtime/json.hpp"

namespace lifeboat::kube {
namespace {

// The error never quotes the reply, but for OAuth's own code.
Task<Result<json::value>> ask(net::Network& network, const Oidc& oidc, std::string address, net::Request request) {
  auto url = net::parse_url(address);
  const auto proxy = url ? net::proxy_for(*url, oidc.environment) : std::unexpected(url.error());
  CO_RETURN_IF_ERROR(proxy);
  request.target = url->target;
  url->path.clear();
  const auto http = network.open({.url = *url, .tls = {.authorities = oidc.authorities}, .proxy = *proxy});
  const auto response = http ? co_await (*http)->send(std::move(request)) : std::unexpected(http.error());
  CO_RETURN_IF_ERROR(response);
  auto document = parse_json(response->body);
  if (!response->ok()) {
    co_return fail("HTTP {} {}", response->status, excerpt(document ? JsonView(*document)["error"].text() : "", 60));
  }
  co_return document;
}

// An issuer takes the client's name in a header or in the form, and nothing says which.
Task<Result<json::value>> ask_for_tokens(net::Network& network, const Oidc& oidc, std::string address) {
  const std::string id = net::url_encode(oidc.client_id);
  const std::string secret = net::url_encode(oidc.client_secret);
  const net::Request request{.method = "POST",
                             .headers = {{"content-type", "application/x-www-form-urlencoded"}},
                             .body = "grant_type=refresh_token&refresh_token=" + net::url_encode(oidc.refresh_token)};
  net::Request in_header = request;
  in_header.headers.emplace_back("authorization", "Basic " + net::base64_encode(id + ":" + secret));
  if (auto tokens = co_await ask(network, oidc, address, std::move(in_header))) {
    co_return tokens;
  }
  net::Request in_form = request;
  in_form.body += "&client_id=" + id + (secret.empty() ? "" : "&client_secret=" + secret);
  co_return co_await ask(network, oidc, address, std::move(in_form));
}

// In the text, so that the file keeps its comments and its layout.
Result<> store_tokens(const Oidc& before, const Oidc& after) {
  auto text = read_file(before.kubeconfig);
  RETURN_IF_ERROR(text);
  for (const auto& [key, token] :
       {std::pair{"id-token", &Oidc::id_token}, std::pair{"refresh-token", &Oidc::refresh_token}}) {
    const std::string& old = before.*token;
    for (std::size_t at = text->find(key); at != std::string::npos && !old.empty(); at = text->find(key, at + 1)) {
      const std::size_t start = text->find_first_not_of("\"': \t\r\n>|", at + std::string_view(key).size());
      if (start != std::string::npos && text->compare(start, old.size(), old) == 0) {
        text->replace(start, old.size(), after.*token);
      }
    }
  }
  return replace_file(before.kubeconfig, *text);
}

bool is_token(std::string_view text) {
  return std::ranges::none_of(
      text, [](char c) { return c <= ' ' || c > '~' || std::string_view(R"("'\#,{}[])").contains(c); });
}

}  // namespace

std::optional<Time> expiry_of(std::string_view id_token) {
  const auto parts = split(id_token, '.');
  std::string claims(parts.size() == 3 ? parts[1] : "");
  std::ranges::replace(claims, '-', '+');
  std::ranges::replace(claims, '_', '/');
  claims.append((4 - (claims.size() % 4)) % 4, '=');
  const json::value document = parse_json(net::base64_decode(claims).value_or("")).value_or(nullptr);
  const auto seconds = JsonView(document)["exp"].integer();
  return seconds > 0 ? std::optional(Time{std::min(Seconds{*seconds}, 2 * longest_duration)}) : std::nullopt;
}

Task<Result<>> renew(net::Network& network, Oidc& oidc) {
  if (oidc.refresh_token.empty()) {
    co_return fail("the id-token has expired, and there is no refresh-token: log in again");
  }
  const std::string issuer = oidc.issuer.substr(0, oidc.issuer.find_last_not_of('/') + 1);
  auto reply = co_await ask(network, oidc, issuer + "/.well-known/openid-configuration", {});
  if (reply) {
    reply = co_await ask_for_tokens(network, oidc, JsonView(*reply)["token_endpoint"].text());
  }
  CO_RETURN_IF_ERROR_WHILE("asking idp-issuer-url for a new token", reply);
  const std::string id_token = JsonView(*reply)["id_token"].text();
  const std::string refresh_token = JsonView(*reply)["refresh_token"].text();
  if (id_token.empty() || !is_token(id_token) || !is_token(refresh_token)) {
    co_return fail("the issuer gave no usable id_token");
  }
  const Oidc before = oidc;
  oidc.id_token = id_token;
  oidc.refresh_token = refresh_token.empty() ? before.refresh_token : refresh_token;
  const auto stored = store_tokens(before, oidc);
  co_return stored || oidc.refresh_token == before.refresh_token
      ? Result<>()
      : fail_while("keeping the new refresh-token", stored.error());
}

}  // namespace lifeboat::kube

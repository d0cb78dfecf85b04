#include "kube/credentials.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "net/crypto.hpp"
#include "runtime/json.hpp"

namespace lifeboat::kube {
namespace {

constexpr Duration file_lifetime = 1min;
constexpr Duration longest_plugin_lifetime = 24h;

Result<std::string> bearer(std::string_view token) {
  if (token.empty() || !net::is_header_value(token)) {
    return fail("the token is empty, or holds a character that HTTP does not allow");
  }
  return fmt::format("Bearer {}", token);
}

Result<std::string> inline_or_file(const std::string& text, const std::string& path) {
  return !text.empty() || path.empty() ? text : read_file(path);
}

Result<std::string> authorization_of(const User& user) {
  if (!user.token_file.empty()) {
    const auto token = read_file(user.token_file);
    return token ? bearer(trim(*token)) : token;
  }
  if (!user.token.empty()) {
    return bearer(user.token);
  }
  return user.basic_credentials.empty() ? "" : "Basic " + net::base64_encode(user.basic_credentials);
}

}  // namespace

Result<Identity> read_identity(const User& user) {
  const auto authorization = authorization_of(user);
  const auto certificate = inline_or_file(user.certificate, user.certificate_file);
  const auto key = inline_or_file(user.key, user.key_file);
  for (const auto* part : {&authorization, &certificate, &key}) {
    if (!*part) {
      return fail_while("loading the Kubernetes credentials", part->error());
    }
  }
  return Identity{.authorization = *authorization, .certificate = *certificate, .key = *key};
}

Task<Result<Identity>> Credentials::current() {
  while (refreshing_) {
    co_await refreshed_.wait();
  }
  if (stale_at_ <= loop_.now() && next_refresh_allowed_ <= loop_.now()) {
    co_await refresh();
  }
  co_return identity_;
}

void Credentials::reject(const Identity& rejected) {
  if (identity_ && *identity_ == rejected) {
    stale_at_.reset();
  }
}

Task<> Credentials::refresh() {
  refreshing_ = true;
  const OnExit done([this] {
    refreshing_ = false;
    refreshed_.notify();
  });
  if (stale_at_ && identity_) {
    pauses_.reset();  // The last identity served out its time.
  }
  auto fresh = read_identity(user_);
  stale_at_ = loop_.now() + file_lifetime;
  if (user_.exec && fresh && fresh->authorization.empty()) {
    stale_at_.reset();
    fresh = co_await run_plugin(*user_.exec, *fresh);
    if (!fresh) {
      fresh = fail_while("running the exec plugin " + user_.exec->command.program, fresh.error());
    }
    next_refresh_allowed_ = loop_.now() + pauses_.next(loop_);
  } else if (user_.oidc && fresh) {
    fresh = co_await use_oidc(*user_.oidc, *fresh);
    next_refresh_allowed_ = loop_.now() + pauses_.next(loop_);
  }
  if (!fresh) {
    stale_at_.reset();
  }
  // A file in mid-rotation, or a plugin that fails once, must not cost an identity that may still work.
  if (fresh || !identity_) {
    identity_ = fresh;
  }
}

Task<Result<Identity>> Credentials::use_oidc(Oidc& oidc, Identity identity) {
  constexpr Duration margin = 10s;
  if (expiry_of(oidc.id_token) <= loop_.wall_time() + margin) {
    CO_RETURN_IF_ERROR_WHILE("auth-provider oidc", co_await renew(network_, oidc));
  }
  const auto authorization = bearer(oidc.id_token);
  CO_RETURN_IF_ERROR(authorization);
  identity.authorization = *authorization;
  const Duration lifetime = expiry_of(oidc.id_token).value_or(Time{}) - margin - loop_.wall_time();
  stale_at_ = loop_.now() + std::clamp<Duration>(lifetime, 0s, longest_plugin_lifetime);
  co_return identity;
}

Task<Result<Identity>> Credentials::run_plugin(const ExecPlugin& plugin, Identity identity) {
  const auto output = co_await network_.run(plugin.command);
  const auto document = output ? parse_json(*output) : std::unexpected(output.error());
  CO_RETURN_IF_ERROR(document);
  const JsonView status = JsonView(*document)["status"];
  if (status["clientCertificateData"].is_text()) {
    identity.certificate = status["clientCertificateData"].text();
    identity.key = status["clientKeyData"].text();
  }
  if (const std::string token = status["token"].text(); !token.empty()) {
    const auto authorization = bearer(token);
    CO_RETURN_IF_ERROR(authorization);
    identity.authorization = *authorization;
  } else if (identity.certificate.empty()) {
    co_return fail("it gave neither a token nor a certificate");
  }
  Duration lifetime = longest_plugin_lifetime;
  if (const auto expiry = status["expirationTimestamp"].time()) {
    lifetime = std::clamp<Duration>((*expiry - loop_.wall_time()) * 9 / 10, 0s, lifetime);
  }
  stale_at_ = loop_.now() + lifetime;
  co_return identity;
}

}  // namespace lifeboat::kube

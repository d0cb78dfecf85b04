#pragma once

#include <optional>
#include <string>

#include "kube/config.hpp"
#include "runtime/backoff.hpp"
#include "runtime/loop.hpp"

// Tokens and certificates rotate under a process that runs for months.
namespace lifeboat::kube {

// What a request is sent with. All of it is secret.
struct Identity {
  std::string authorization;
  std::string certificate;
  std::string key;

  bool operator==(const Identity&) const = default;
};

// The user's own token and certificate, from the files as they are now.
Result<Identity> read_identity(const User& user);

// Keeps an Identity fresh: files are read again each minute, and an exec plugin or an issuer is asked when
// its answer expires.
class Credentials : NonCopyable {
 public:
  Credentials(Loop& loop, net::Network& network, User user)
      : loop_(loop), network_(network), user_(std::move(user)), refreshed_(loop) {}

  Task<Result<Identity>> current();
  // The server answered 401 to this identity.
  void reject(const Identity& rejected);

 private:
  Task<> refresh();
  Task<Result<Identity>> run_plugin(const ExecPlugin& plugin, Identity identity);
  Task<Result<Identity>> use_oidc(Oidc& oidc, Identity identity);

  Loop& loop_;
  net::Network& network_;
  User user_;
  Result<Identity> identity_ = fail("no credentials have been read");
  std::optional<Instant> stale_at_;
  Instant next_refresh_allowed_;
  Backoff pauses_{500ms, 10s};
  bool refreshing_ = false;
  Signal refreshed_;
};

// An OpenID Connect token lasts minutes, and its issuer may replace the refresh token with each use.
// What the token says of itself. It is for the server to verify that.
std::optional<Time> expiry_of(std::string_view id_token);

// Gets new tokens into `oidc`, and into its kubeconfig, where kubectl will look for them.
Task<Result<>> renew(net::Network& network, Oidc& oidc);

}  // namespace lifeboat::kube

#pragma once

#include "kube/config.hpp"

// An OpenID Connect token lasts minutes, and its issuer may replace the refresh token with each use.
namespace lifeboat::kube {

// What the token says of itself. It is for the server to verify that.
std::optional<Time> expiry_of(std::string_view id_token);

// Gets new tokens into `oidc`, and into its kubeconfig, where kubectl will look for them.
Task<Result<>> renew(net::Network& network, Oidc& oidc);

}  // namespace lifeboat::kube

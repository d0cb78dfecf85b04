#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "net/network.hpp"

namespace lifeboat::aws {

// All of it is secret.
struct Keys {
  std::string id;
  std::string secret;
  std::string session_token;
  std::optional<Time> expiry;

  bool operator==(const Keys&) const = default;
};

struct Scope {
  std::string_view service;
  std::string_view region;
};

// Adds the headers of Signature Version 4, which covers all those already there. The target has no query.
void sign(net::Request& request, const net::Url& server, Scope scope, const Keys& keys, Time now);

}  // namespace lifeboat::aws

#pragma once

#include <optional>
#include <string>

#include "net/network.hpp"

namespace lifeboat::report {

// All but the template are secret.
struct WebhookSettings {
  std::optional<net::Url> url;
  std::optional<net::Url> proxy;
  net::Headers headers;
  std::string text;
  std::string file;
};

}  // namespace lifeboat::report

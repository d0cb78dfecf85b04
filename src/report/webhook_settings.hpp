#pragma once

#include <optional>
#include <string>

#include "net/network.hpp"

namespace lifeboat::report {

constexpr std::string_view default_template = R"({"text":"{{ .Summary }}"})";

// All but the template are secret.
struct WebhookSettings {
  std::optional<net::Url> url;
  std::optional<net::Url> proxy;
  net::Headers headers;
  std::string text;
  std::string file;
};

}  // namespace lifeboat::report

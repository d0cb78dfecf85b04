#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "net/url.hpp"

namespace lifeboat::aws {

// In the order in which they are tried.
enum class KeySource : std::uint8_t { Environment, WebIdentity, SharedFiles, Container, NodeRole };

struct Settings {
  std::string region;
  std::optional<net::Url> endpoint;  // For all services.
  net::Url metadata_url;
  std::optional<KeySource> key_source;  // Without one, the first that is set up.
};

}  // namespace lifeboat::aws

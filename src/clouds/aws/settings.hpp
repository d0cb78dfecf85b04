#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "net/url.hpp"
#include "runtime/files.hpp"

namespace lifeboat::aws {

// In the order in which they are tried.
enum class KeySource : std::uint8_t { Environment, WebIdentity, SharedFiles, Container, NodeRole };

struct Settings {
  std::string region;
  std::optional<net::Url> endpoint;  // For all services.
  net::Url metadata_url;
  std::optional<KeySource> key_source;  // Without one, the first that is set up.
};

// Reads ~/.aws/config and ~/.aws/credentials, for a controller that runs outside the cluster.
using Profile = std::map<std::string, std::string, std::less<>>;

// The chosen profile of the shared files, with ~/.aws/credentials winning over ~/.aws/config. Empty if there is none,
// which is an error only if AWS_PROFILE asks for one. An error never quotes the files.
Result<Profile> load_profile(const Environment& environment);

}  // namespace lifeboat::aws

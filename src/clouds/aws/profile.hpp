#pragma once

#include <functional>
#include <map>
#include <string>

#include "runtime/files.hpp"

// Reads ~/.aws/config and ~/.aws/credentials, for a controller that runs outside the cluster.
namespace lifeboat::aws {

using Profile = std::map<std::string, std::string, std::less<>>;

// The chosen profile of the shared files, with ~/.aws/credentials winning over ~/.aws/config. Empty if there is none,
// which is an error only if AWS_PROFILE asks for one. An error never quotes the files.
Result<Profile> load_profile(const Environment& environment);

}  // namespace lifeboat::aws

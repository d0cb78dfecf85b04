#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/base/result.hpp"
#include "runtime/files.hpp"

// Shells and kubectl ask the binary itself what a word could become, so that no script has a list of flags to go stale.
namespace lifeboat::cli {

Result<std::string> completion_script(std::string_view shell);

// What the last of the words could become, one to a line, in the form that kubectl asks of its plugins.
std::string complete(std::span<const std::string> words, const Environment& environment);

}  // namespace lifeboat::cli

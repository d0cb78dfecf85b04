#pragma once

#include <string>

#include "cli/commands.hpp"

namespace lifeboat::cli {

// `program` is how it was called: "lifeboat" or "kubectl lifeboat".
std::string general_help(std::string_view program);
std::string help_for(const Command& command, std::string_view program);
// docs/options.md.
std::string options_page();

}  // namespace lifeboat::cli

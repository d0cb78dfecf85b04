#pragma once

#include <string>

#include "cli/commands.hpp"

namespace lifeboat::cli {

std::string general_help();
std::string help_for(const Command& command);
// docs/options.md.
std::string options_page();

}  // namespace lifeboat::cli

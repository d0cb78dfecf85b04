#pragma once

#include <string>

namespace lifeboat::cli {

std::string general_help();
std::string agent_help();
// docs/options.md.
std::string options_page();

}  // namespace lifeboat::cli

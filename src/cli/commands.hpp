#pragma once

#include "cli/settings.hpp"

namespace lifeboat::cli {

// Runs until SIGTERM or SIGINT. Only starting can fail.
Result<> run_agent(const Settings& settings, const Environment& environment);

}  // namespace lifeboat::cli

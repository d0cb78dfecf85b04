#pragma once

#include "app/settings.hpp"
#include "runtime/exit_code.hpp"

// Each runs until SIGTERM or SIGINT, and can fail only to start.
namespace lifeboat::app {

Result<ExitCode> run_agent(const Settings& settings, const Environment& environment);
Result<ExitCode> run_controller(const Settings& settings, const Environment& environment);

}  // namespace lifeboat::app

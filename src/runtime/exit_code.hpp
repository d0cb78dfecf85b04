#pragma once

#include <cstdint>

// Scripts go by these, so they never change. docs/commands.md lists them.
namespace lifeboat {

enum class ExitCode : std::uint8_t { Success = 0, Failure = 1, Usage = 2, Risk = 3, TimedOut = 4, Interrupted = 130 };

}  // namespace lifeboat

#pragma once

#include <optional>
#include <string>

#include "net/network.hpp"

// Runs a kubeconfig's exec plugin without blocking the one thread.
namespace lifeboat::net {

class EventLoop;

// The path of an executable, looked up in PATH if it has no slash.
std::optional<std::string> find_program(const std::string& program, const Environment& environment);

// Runs the program with no shell. It is killed at the time limit, or if the task is cancelled.
Task<Result<std::string>> run_process(EventLoop& loop, Command command);

}  // namespace lifeboat::net

#pragma once

#include <memory>

#include "app/settings.hpp"
#include "kube/client.hpp"
#include "net/system_network.hpp"
#include "runtime/exit_code.hpp"

namespace lifeboat::app {

// What every command that talks to a cluster starts with.
struct Process : NonCopyable {
  Process(const Settings& settings, const Environment& environment);

  // Runs the task to its end, or to SIGINT or SIGTERM.
  Result<ExitCode> run(Task<Result<ExitCode>> task);

  net::EventLoop loop;
  net::SystemNetwork network;
  Result<std::unique_ptr<kube::Client>> client;
};

// Each runs until SIGTERM or SIGINT, and can fail only to start.
Result<ExitCode> run_agent(const Settings& settings, const Environment& environment);
Result<ExitCode> run_controller(const Settings& settings, const Environment& environment);

}  // namespace lifeboat::app

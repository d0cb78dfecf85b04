#include "app/process.hpp"

#include <optional>

#include "runtime/task_group.hpp"

namespace lifeboat::app {
namespace {

using Outcome = Result<ExitCode>;

Result<std::unique_ptr<kube::Client>> connect(Loop& loop, net::Network& network, const Result<kube::Config>& config) {
  return config ? kube::Client::create(loop, network, *config) : std::unexpected(config.error());
}

Task<> deliver(Task<Outcome> task, std::optional<Outcome>& outcome, Signal& done) {
  const Outcome result = co_await task;
  outcome = outcome.value_or(result);
  done.notify();
}

Task<Outcome> interruption(net::EventLoop& loop) {
  const auto stopped = co_await loop.stop_requested();
  co_return stopped ? Outcome(ExitCode::Interrupted) : std::unexpected(stopped.error());
}

Task<> race(net::EventLoop& loop, Task<Outcome> task, std::optional<Outcome>& outcome) {
  Signal done(loop);
  TaskGroup other_handlers(loop);
  other_handlers.spawn(deliver(std::move(task), outcome, done));
  other_handlers.spawn(deliver(interruption(loop), outcome, done));
  co_await done.wait();
}

}  // namespace

Process::Process(const Settings& settings, const Environment& environment)
    : network(loop, environment), client(connect(loop, network, kube::load_config(settings.kubernetes, environment))) {
  if (const nth::Settings& nth = settings.nth; client && nth.requests_per_second + nth.request_burst > 0) {
    (*client)->limit_rate(nth.requests_per_second > 0 ? nth.requests_per_second : 5,
                          nth.request_burst > 0 ? nth.request_burst : 10);
  }
}

Result<ExitCode> Process::run(Task<Result<ExitCode>> task) {
  std::optional<Outcome> outcome;
  loop.run(race(loop, std::move(task), outcome));
  return *outcome;
}

}  // namespace lifeboat::app

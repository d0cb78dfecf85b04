#include "app/process.hpp"

#include <optional>

#include "app/wiring.hpp"
#include "runtime/task_group.hpp"

namespace lifeboat::app {
namespace {

using Outcome = Result<ExitCode>;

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
  TaskGroup tasks(loop);
  tasks.spawn(deliver(std::move(task), outcome, done));
  tasks.spawn(deliver(interruption(loop), outcome, done));
  co_await done.wait();
}

}  // namespace

Process::Process(const Settings& settings, const Environment& environment)
    : network(loop, environment), client(connect(loop, network, settings.kubernetes, environment)) {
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

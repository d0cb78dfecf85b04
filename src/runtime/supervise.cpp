#include "runtime/supervise.hpp"

#include <utility>

#include "runtime/backoff.hpp"

namespace lifeboat {

void report_task_failures(Loop& loop, Log log, Metrics& metrics) {
  loop.on_task_failure = [log = std::move(log), &metrics](std::string_view subject, const std::exception& failure) {
    metrics.add(metric::task_failures);
    log.write(Level::Error, "A task failed, which is a bug in Lifeboat. It will be tried again",
              {{"subject", std::string(subject)}, {"error", failure.what()}});
  };
}

Task<> retry_on_exception(Loop& loop, std::string subject, std::function<Task<>()> start) {
  for (Backoff pauses(250ms, 30s);; co_await loop.sleep(pauses.next(loop))) {
    try {
      co_await start();
      co_return;
    } catch (const std::exception& failure) {
      loop.on_task_failure(subject, failure);
    }
  }
}

}  // namespace lifeboat

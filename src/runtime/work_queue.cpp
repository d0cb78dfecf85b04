#include "runtime/work_queue.hpp"

#include "runtime/backoff.hpp"

namespace lifeboat {

void WorkQueue::add(const std::string& key) {
  const auto [entry, is_new] = entries_.try_emplace(key, loop_);
  entry->second.is_due = true;
  entry->second.added.notify();
  if (is_new) {
    tasks_.spawn(serve(key));
  }
}

Task<WorkQueue::Pass> WorkQueue::work_safely(std::string key) {
  try {
    co_return co_await work_(key);
  } catch (const std::exception& failure) {
    loop_.on_task_failure(key, failure);
    co_return fail("{}", failure.what());
  }
}

Task<> WorkQueue::serve(std::string key) {
  // More passes than this, one upon another, mean that someone undoes the work.
  constexpr int max_passes_in_burst = 20;
  Entry& entry = entries_.at(key);
  Backoff pauses(250ms, 30s);
  for (int burst = 1; entry.is_due; ++burst) {
    while (at_work_ >= max_at_once_) {
      co_await pass_ended_.wait();
    }
    entry.is_due = false;
    ++at_work_;
    const Pass pass = co_await work_safely(key);
    --at_work_;
    pass_ended_.notify_one();
    if (!pass || (entry.is_due && burst > max_passes_in_burst)) {
      entry.is_due = true;
      co_await loop_.sleep(pauses.next(loop_));
    } else if (*pass && !entry.is_due) {
      burst = 0;
      pauses.reset();
      co_await entry.added.wait_for(**pass);
      entry.is_due = true;
    }
  }
  entries_.erase(key);
}

}  // namespace lifeboat

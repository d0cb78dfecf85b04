#pragma once

#include <functional>

#include "runtime/task_group.hpp"

namespace lifeboat {
namespace detail {

inline Task<> work_off(std::size_t& next, std::size_t count, const std::function<Task<>(std::size_t)>& work,
                       std::size_t& workers, Signal& done) {
  while (next < count) {
    co_await work(next++);
  }
  --workers;
  done.notify();
}

template <class Work, class Value>
Task<> keep_result(const Work& work, std::vector<Value>& results, std::size_t index) {
  results[index] = co_await work(index);
}

}  // namespace detail

// Runs work(0) to work(count - 1), `workers` at a time, and starts them in that order.
inline Task<> for_each_index(Loop& loop, std::size_t count, std::function<Task<>(std::size_t)> work,
                             std::size_t workers = 16) {
  std::size_t next = 0;
  Signal done(loop);
  TaskGroup tasks(loop);
  while (tasks.size() < workers) {
    tasks.spawn(detail::work_off(next, count, work, workers, done));
  }
  while (workers > 0) {  // NOLINT(bugprone-infinite-loop): the tasks count it down.
    co_await done.wait();
  }
}

// The same, for work that returns a Task<Value>.
template <class Work, class Value = std::invoke_result_t<Work, std::size_t>::value_type>
Task<std::vector<Value>> map_in_parallel(Loop& loop, std::size_t count, Work work) {
  std::vector<Value> results(count);
  co_await for_each_index(loop, count, [&](std::size_t index) { return detail::keep_result(work, results, index); });
  co_return results;
}

}  // namespace lifeboat

#pragma once

#include <coroutine>
#include <cstddef>
#include <list>
#include <optional>
#include <utility>

#include "runtime/loop.hpp"
#include "runtime/task.hpp"

namespace lifeboat {

// Owns tasks that run side by side, and cancels them when it is destroyed. Declare it after everything that its
// tasks use, and never destroy or cancel it from within one of them.
class TaskGroup : Pinned {
 public:
  explicit TaskGroup(Loop& loop) : loop_(loop) {}
  ~TaskGroup() { cancel(); }

  // The task starts later, from the loop.
  void spawn(Task<> task);
  void cancel();
  [[nodiscard]] std::size_t size() const { return running_.size(); }

 private:
  struct Root;
  Root run(Task<> task);

  Loop& loop_;
  std::list<std::coroutine_handle<>> running_;
};

namespace detail {

template <class T>
Task<> deliver(Task<T> task, std::optional<T>& result, Signal& done) {
  result.emplace(co_await task);
  done.notify();
}

}  // namespace detail

// The task's result, or nothing if it had to be cancelled at the limit.
template <class T>
Task<std::optional<T>> within(Loop& loop, Duration limit, Task<T> task) {
  std::optional<T> result;
  Signal done(loop);
  TaskGroup group(loop);
  group.spawn(detail::deliver(std::move(task), result, done));
  co_await done.wait_for(limit);
  co_return std::move(result);
}

}  // namespace lifeboat

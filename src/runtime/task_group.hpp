#pragma once

#include <coroutine>
#include <cstddef>
#include <exception>
#include <functional>
#include <list>
#include <optional>
#include <utility>

#include "runtime/loop.hpp"
#include "runtime/task.hpp"

namespace lifeboat {

// Owns tasks that run side by side, and cancels them when it is destroyed. Declare it after everything that its
// tasks use, and never destroy or cancel it from within one of them: that is what Loop::defer_delete is for.
class TaskGroup : NonCopyable {
 public:
  using FailureHandler = std::function<void(const std::exception&)>;

  // Without `on_failure`, a task's exception ends the process, which is better than a loop that has silently stopped.
  explicit TaskGroup(Loop& loop, FailureHandler on_failure = {}) : loop_(loop), on_failure_(std::move(on_failure)) {}
  ~TaskGroup() { cancel(); }  // NOLINT(bugprone-exception-escape): better to end here than to run on in a freed frame.

  // The task starts later, from the loop.
  void spawn(Task<> task);
  void cancel();
  [[nodiscard]] std::size_t size() const { return running_.size(); }

 private:
  struct Root;
  Root run(Task<> task);

  Loop& loop_;
  FailureHandler on_failure_;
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
  std::exception_ptr failure;
  Signal done(loop);
  TaskGroup group(loop, [&](const std::exception&) {
    failure = std::current_exception();
    done.notify();
  });
  group.spawn(detail::deliver(std::move(task), result, done));
  co_await done.wait_for(limit);
  if (failure) {
    std::rethrow_exception(failure);
  }
  co_return std::move(result);
}

}  // namespace lifeboat

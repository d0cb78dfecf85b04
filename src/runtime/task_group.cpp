#include "runtime/task_group.hpp"

#include <exception>

#include "core/base/assert.hpp"

namespace lifeboat {

// A coroutine that is on its group's list for exactly as long as its frame exists.
struct TaskGroup::Root {
  class promise_type : NonCopyable {
   public:
    promise_type(TaskGroup& group, Task<>& /*task*/)
        : running_(group.running_),
          place_(running_.insert(running_.end(), std::coroutine_handle<promise_type>::from_promise(*this))) {}
    ~promise_type() { running_.erase(place_); }

    Root get_return_object() { return {}; }
    std::suspend_never initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }

   private:
    std::list<std::coroutine_handle<>>& running_;
    std::list<std::coroutine_handle<>>::iterator place_;
  };
};

TaskGroup::Root TaskGroup::run(Task<> task) {
  co_await loop_.yield();
  loop_.running_group_ = this;
  try {
    co_await task;
  } catch (const std::exception& failure) {
    if (!on_failure_) {
      throw;
    }
    on_failure_(failure);
  }
}

void TaskGroup::spawn(Task<> task) { run(std::move(task)); }

void TaskGroup::cancel() {
  assert_that(running_.empty() || loop_.running_group_ != this, "no task cancels its own group");
  while (!running_.empty()) {
    const std::coroutine_handle<> newest = running_.back();
    newest.destroy();
  }
}

}  // namespace lifeboat

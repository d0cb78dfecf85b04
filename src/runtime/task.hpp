#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

// All waiting is done by coroutines on one thread, so nothing needs a lock.
namespace lifeboat {

namespace detail {

template <class T>
struct TaskValue {
  std::optional<T> value;
  void return_value(T result) { value.emplace(std::move(result)); }
  T take() { return std::move(value).value(); }
};

template <>
struct TaskValue<void> {
  void return_void() {}
  void take() {}
};

}  // namespace detail

// A coroutine that starts when it is awaited, and belongs to whoever holds it.
//
// Cancelling is destroying: the frame's locals are destroyed where it waits, and everything that can be awaited
// unregisters itself when that happens. So nothing outlives its owner, and no cancellation token is passed around.
// Coroutines take their arguments by value, or by pointer or reference to something that outlives the task.
template <class T = void>
class [[nodiscard]] Task {
 public:
  using value_type = T;
  struct promise_type;
  using Handle = std::coroutine_handle<promise_type>;

  struct ResumeCaller {
    [[nodiscard]] bool await_ready() const noexcept { return false; }
    std::coroutine_handle<> await_suspend(Handle finished) noexcept { return finished.promise().caller; }
    void await_resume() noexcept {}
  };

  struct promise_type : detail::TaskValue<T> {
    std::coroutine_handle<> caller;
    std::exception_ptr failure;

    Task get_return_object() { return Task(Handle::from_promise(*this)); }
    std::suspend_always initial_suspend() noexcept { return {}; }
    ResumeCaller final_suspend() noexcept { return {}; }
    // Errors are values, so an exception is a bug. It goes up to whoever can limit the damage: see supervise.hpp.
    void unhandled_exception() { failure = std::current_exception(); }
  };

  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Task(const Task&) = delete;
  Task& operator=(Task&&) = delete;
  Task& operator=(const Task&) = delete;
  ~Task() {
    if (handle_) {
      handle_.destroy();
    }
  }

  [[nodiscard]] bool await_ready() const { return false; }
  std::coroutine_handle<> await_suspend(std::coroutine_handle<> caller) {
    handle_.promise().caller = caller;
    return handle_;
  }
  T await_resume() {
    if (handle_.promise().failure) {
      std::rethrow_exception(handle_.promise().failure);
    }
    return handle_.promise().take();
  }

 private:
  explicit Task(Handle handle) : handle_(handle) {}

  Handle handle_;
};

}  // namespace lifeboat

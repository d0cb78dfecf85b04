#pragma once

#include <chrono>
#include <coroutine>
#include <cstdint>
#include <exception>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/time.hpp"
#include "runtime/non_copyable.hpp"

// Time and randomness come only from here, which is what lets the simulation run the real code on a virtual clock.
namespace lifeboat {

// A point on the monotonic clock.
using Instant = std::chrono::steady_clock::time_point;

class TaskGroup;
class Wait;

// The one thread's queue of coroutines, with the clocks and the randomness that they see. net/ supplies the real
// ones, and tests a virtual clock.
class Loop : NonCopyable {
 public:
  virtual ~Loop() = default;

  [[nodiscard]] virtual Instant now() const = 0;
  [[nodiscard]] virtual Time wall_time() const = 0;
  // Uniform in [0, 1).
  virtual double random() = 0;

  Wait sleep(Duration duration);
  Wait sleep_until(Instant instant);
  // Lets everything else that is ready run first.
  Wait yield();

  // Destroys `object` once the coroutine that is running has suspended, and before any other resumes. A listener uses
  // this to drop something whose own task may be the one that called it.
  void defer_delete(std::shared_ptr<void> object);

  // Told of each exception that was caught and survived. `subject` names the node, the key or the message.
  std::function<void(std::string_view subject, const std::exception&)> on_task_failure =
      [](std::string_view, const std::exception&) { std::terminate(); };

 protected:
  // Resumes a bounded batch of the coroutines that are due, and returns when the next one is.
  std::optional<Instant> run_due();

 private:
  friend class TaskGroup;
  friend class Wait;
  using Ticket = std::pair<Instant, std::uint64_t>;
  struct Waiter {
    std::coroutine_handle<> coroutine;
    const TaskGroup* group = nullptr;
  };

  std::map<Ticket, Waiter> queue_;
  const TaskGroup* running_group_ = nullptr;  // Of the coroutine that is running, if one is.
  std::vector<std::shared_ptr<void>> deferred_deletions_;
  std::uint64_t tickets_issued_ = 0;
};

// Wakes the coroutines that wait on it. They resume later, from the loop, never inside notify(). It holds no state,
// so a waiter checks its own condition before and after.
class Signal : NonCopyable {
 public:
  explicit Signal(Loop& loop) : loop_(loop) {}
  ~Signal();

  void notify();
  void notify_one();
  [[nodiscard]] bool is_awaited() const { return !waiters_.empty(); }
  Wait wait();
  Wait wait_until(std::optional<Instant> limit);
  Wait wait_for(Duration limit);

 private:
  friend class Wait;

  Loop& loop_;
  std::list<Wait*> waiters_;
};

// Suspends a coroutine until a time or a signal, whichever comes first.
class [[nodiscard]] Wait : NonCopyable {
 public:
  Wait(Loop& loop, std::optional<Instant> until, Signal* signal) : loop_(loop), until_(until), signal_(signal) {}
  ~Wait() { withdraw(); }

  [[nodiscard]] bool await_ready() const { return false; }
  void await_suspend(std::coroutine_handle<> waiter);
  void await_resume() { withdraw(); }

 private:
  friend class Signal;
  void enqueue(Instant when);
  void withdraw();

  Loop& loop_;
  std::optional<Instant> until_;
  Signal* signal_;
  Loop::Waiter waiter_;
  std::optional<Loop::Ticket> ticket_;
  std::optional<std::list<Wait*>::iterator> place_;
};

}  // namespace lifeboat

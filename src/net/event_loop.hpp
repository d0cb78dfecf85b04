#pragma once

#include <memory>
#include <random>

#include "core/base/result.hpp"
#include "runtime/loop.hpp"
#include "runtime/task.hpp"

namespace lifeboat::net {

// The loop on the real clocks, over epoll. Each descriptor is registered once, edge-triggered: an idle agent does
// little but wake up, and a library's re-arming on every wait is a measurable part of its CPU time.
class EventLoop final : public Loop {
 public:
  EventLoop();
  ~EventLoop() override;

  [[nodiscard]] Instant now() const override;
  [[nodiscard]] Time wall_time() const override;
  double random() override;

  // Returns when the task has finished.
  void run(Task<> task);

  // Finishes on SIGTERM or SIGINT.
  Task<Result<>> stop_requested();

 private:
  friend class Descriptor;
  void wait_for_descriptors(std::optional<Instant> limit) const;

  int epoll_;
  std::minstd_rand generator_;
};

// Owns a non-blocking file descriptor, and waits for it. A wait can end early, so try the operation first, and wait
// only when it would block.
class Descriptor : NonCopyable {
 public:
  // Takes the result of the system call that opened it, which may be -1.
  static Result<std::unique_ptr<Descriptor>> adopt(EventLoop& loop, int number);
  Descriptor(EventLoop& loop, int number) : loop_(loop), number_(number), reading_(loop), writing_(loop) {}
  ~Descriptor();

  [[nodiscard]] int number() const { return number_; }
  Wait readable();
  Wait writable() { return writing_.wait(); }

 private:
  friend class EventLoop;

  EventLoop& loop_;
  int number_;
  bool hung_up_ = false;
  bool input_unnoticed_ = false;
  Signal reading_;
  Signal writing_;
};

}  // namespace lifeboat::net

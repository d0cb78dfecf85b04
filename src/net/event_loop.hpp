#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/result.hpp"
#include "net/address.hpp"
#include "runtime/loop.hpp"
#include "runtime/task.hpp"

namespace lifeboat::net {

// The loop on the real clocks. This is the only class that includes Asio, which is slow to compile.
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
  Task<> stop_requested();
  Task<Result<std::vector<IpAddress>>> resolve(std::string host);

 private:
  friend class Descriptor;
  struct Reactor;

  std::unique_ptr<Reactor> reactor_;
};

// Owns a non-blocking file descriptor, and waits for it.
class Descriptor : Pinned {
 public:
  static Result<std::unique_ptr<Descriptor>> adopt(EventLoop& loop, int number);
  explicit Descriptor(EventLoop& loop);
  ~Descriptor();

  [[nodiscard]] int number() const;
  Task<> readable();
  Task<> writable();

 private:
  struct State;
  Task<> ready_for(bool writing);

  EventLoop& loop_;
  std::unique_ptr<State> state_;
};

}  // namespace lifeboat::net

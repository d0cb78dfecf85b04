#pragma once

#include "wire.hpp"

namespace lifeboat::simulation {

// A real controller or agent, on a clock and a network of the simulation's, and restarted whenever it ends.
class Process final : Loop {
 public:
  // An agent if it has an instance, and only runs while that does.
  Process(const Dependencies& dependencies, std::string name, const Instance* instance);
  ~Process() override;

  // Does all that is due, and returns when there is more.
  Time run();

  // As the API server asks the eviction guard. Returns false if nothing listens.
  bool review(std::string body, std::function<void(JsonView)> on_answer);

  void crash(Duration time_down);
  void stop(Duration time_down);
  void freeze(Duration length);
  void set_clock_off_by(Duration skew) { skew_ = skew; }
  Wire& wire() { return wire_; }

 private:
  struct Life;

  [[nodiscard]] Instant now() const override;
  [[nodiscard]] Time wall_time() const override { return around_.timeline.now() + skew_; }
  double random() override { return around_.timeline.dice.unit(); }

  [[nodiscard]] std::vector<std::string> arguments() const;
  void start();

  Dependencies around_;
  std::string name_;
  const Instance* instance_;
  Wire wire_;
  Duration skew_{};
  Time paused_until_;
  std::unique_ptr<Life> life_;
};

}  // namespace lifeboat::simulation

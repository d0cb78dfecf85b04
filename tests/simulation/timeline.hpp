#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <random>
#include <string_view>
#include <vector>

#include "core/base/time.hpp"
#include "runtime/non_copyable.hpp"

namespace lifeboat::simulation {

// All of a run's chance. The standard's distributions differ between libraries, so they are not used.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  double unit() { return static_cast<double>(engine_() >> 11U) * 0x1p-53; }
  bool chance(double probability) { return unit() < probability; }
  int between(int least, int most) { return least + static_cast<int>(unit() * (most - least + 1)); }
  Duration between(Duration least, Duration most) {
    return least + std::chrono::floor<Duration>((most - least) * unit());
  }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices.at(engine_() % choices.size());
  }

 private:
  std::mt19937_64 engine_;
};

// True time, and what the models have planned in it.
class Timeline : NonCopyable {
 public:
  static constexpr Time start{std::chrono::sys_days{std::chrono::year{2026} / 3 / 4}};

  Timeline(std::uint64_t seed, bool traces) : dice(seed), traces_(traces) {}

  [[nodiscard]] Time now() const { return now_; }
  // What is planned for the same time runs in the order of the calls.
  void at(Time time, std::function<void()> action);
  void after(Duration delay, std::function<void()> action) { at(now_ + delay, std::move(action)); }
  // Runs the next action, unless it is later than `limit`: then time only moves there.
  void step(Time limit);

  [[nodiscard]] bool traces() const { return traces_; }
  void trace(std::string_view who, std::string_view what) const;

  Dice dice;

 private:
  Time now_ = start;
  bool traces_;
  std::multimap<Time, std::function<void()>> planned_;
};

// Since the start of the run.
inline double seconds_of(Time time) { return std::chrono::duration<double>(time - Timeline::start).count(); }

}  // namespace lifeboat::simulation

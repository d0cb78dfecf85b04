#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

// Decisions are pure, so the time is an argument and never read from a clock. These are its types, and the formats of
// the outside systems.
namespace lifeboat {

using namespace std::chrono_literals;

using Duration = std::chrono::milliseconds;
using Seconds = std::chrono::seconds;
using Time = std::chrono::sys_time<Duration>;

// Longer durations are refused or cut to this, so that no arithmetic on times can overflow.
constexpr Seconds longest_duration = std::chrono::years{100};

// The API server's Date header agrees with a clock that is within this of it. The header drops the fraction of a
// second, so the real difference can be that much more.
constexpr Duration tolerated_skew = 5s;
constexpr Duration unnoticed_skew = tolerated_skew + 1s;

// "2026-03-04T10:17:00Z", with an optional fraction, or an offset in place of the Z.
std::optional<Time> parse_rfc3339(std::string_view text);

// "Wed, 04 Mar 2026 10:15:30 GMT". The weekday is optional, and the day may have one digit.
std::optional<Time> parse_http_date(std::string_view text);

// Go's notation without a sign: "1h30m", "1.5s", "250ms", "0". Days, "3d", are accepted too.
std::optional<Duration> parse_duration(std::string_view text);

// In UTC, with milliseconds only where there are any.
std::string format_time(Time time);
std::string format_whole_seconds(Time time);

// As parse_duration reads it: "1h30m", "2.5s".
std::string format_duration(Duration duration);

// The earliest of the times that it is given.
class Earliest {
 public:
  void offer(std::optional<Time> time) {
    if (time && (!earliest_ || *time < *earliest_)) {
      earliest_ = time;
    }
  }
  [[nodiscard]] std::optional<Time> get() const { return earliest_; }

 private:
  std::optional<Time> earliest_;
};

// The time of one decision. It remembers each moment that was asked about and is still to come, so a decision that
// depends on the time cannot forget to ask for another look.
class RequeueClock {
 public:
  explicit RequeueClock(Time now) : now_(now) {}

  [[nodiscard]] Time now() const { return now_; }
  bool reached_or_requeue(Time time) {
    requeue_at(time);
    return time <= now_;
  }
  void requeue_at(std::optional<Time> time) {
    if (time > now_) {
      next_.offer(time);
    }
  }
  void requeue_after(Duration delay) { requeue_at(now_ + delay); }
  // The time if it is still to come, and otherwise nothing.
  std::optional<Time> if_ahead(Time time) { return reached_or_requeue(time) ? std::nullopt : std::optional(time); }

  [[nodiscard]] std::optional<Time> next() const { return next_.get(); }

 private:
  Time now_;
  Earliest next_;
};

}  // namespace lifeboat

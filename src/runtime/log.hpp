#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/loop.hpp"

// Log lines have fields, and a failure that lasts is one line, not one for each retry.
namespace lifeboat {

enum class Level : std::uint8_t { Debug, Info, Warning, Error };

struct Field {
  std::string key;
  std::string value;
};
using Fields = std::vector<Field>;

// A place to log to, with the fields that go on each of its lines.
class Log {
 public:
  using Sink = std::function<void(Level, std::string_view message, const Fields&)>;

  explicit Log(Sink sink) : sink_(std::move(sink)) {}

  [[nodiscard]] Log with(std::string key, std::string value) const;
  // A Log with the same fields, whose lines are all debug lines.
  [[nodiscard]] Log at_debug_level() const;
  void write(Level level, std::string_view message, Fields fields = {}) const;
  void debug(std::string_view message, const Fields& fields = {}) const { write(Level::Debug, message, fields); }
  void info(std::string_view message, const Fields& fields = {}) const { write(Level::Info, message, fields); }
  void warn(std::string_view message, const Fields& fields = {}) const { write(Level::Warning, message, fields); }

 private:
  Sink sink_;
  Fields fields_;
};

// Something that can keep failing, logged once when it starts to and once when it works again.
class FailureLog {
 public:
  // `activity` completes "Cannot ..." and "Able to ... again".
  FailureLog(const Loop& loop, Log log, std::string activity)
      : loop_(&loop), log_(std::move(log)), activity_(std::move(activity)) {}

  // Returns whether the error was news.
  bool report(const std::string& error);
  void resolve();
  // Either of the two, for the outcome of a call to the API server. Returns whether it succeeded.
  bool note(const auto& outcome) {
    outcome ? resolve() : void(report(outcome.error().text()));
    return outcome.has_value();
  }

 private:
  const Loop* loop_;
  Log log_;
  std::string activity_;
  std::set<std::string> errors_logged_;
  std::optional<Instant> last_failure_;
  bool recovery_is_news_ = false;
  bool has_recovered_before_ = false;
};

}  // namespace lifeboat

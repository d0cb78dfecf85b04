#include "runtime/log.hpp"

#include <fmt/core.h>

#include <utility>

namespace lifeboat {

Log Log::with(std::string key, std::string value) const {
  Log extended = *this;
  extended.fields_.push_back({.key = std::move(key), .value = std::move(value)});
  return extended;
}

Log Log::at_debug_level() const {
  return Log([log = *this](Level, std::string_view message, const Fields& fields) { log.debug(message, fields); });
}

void Log::write(Level level, std::string_view message, Fields fields) const {
  fields.insert(fields.begin(), fields_.begin(), fields_.end());
  sink_(level, message, fields);
}

bool FailureLog::report(const std::string& error) {
  // Failures that come within this of each other count as one outage, so that flapping is logged once.
  constexpr Duration calm = 10min;
  constexpr std::size_t max_errors_per_outage = 4;
  const Instant now = loop_->now();
  if (last_failure_ && now - *last_failure_ > calm) {
    errors_logged_.clear();
    has_recovered_before_ = false;
  }
  last_failure_ = now;
  const bool news = errors_logged_.size() < max_errors_per_outage && errors_logged_.insert(error).second;
  // If the last line said that it works again, the new failure has to be logged.
  const bool is_relapse = !recovery_is_news_;
  recovery_is_news_ = true;
  log_.write(news || is_relapse ? Level::Warning : Level::Debug, "Cannot " + activity_, {{"error", error}});
  return news;
}

void FailureLog::resolve() {
  // What has relapsed is believed to work only once it has done so for a while.
  constexpr Duration probation = 1min;
  if (recovery_is_news_ && (!has_recovered_before_ || loop_->now() - *last_failure_ >= probation)) {
    recovery_is_news_ = false;
    has_recovered_before_ = true;
    log_.info(fmt::format("Able to {} again", activity_));
  }
}

}  // namespace lifeboat

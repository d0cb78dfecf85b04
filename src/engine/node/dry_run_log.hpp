#pragma once

#include <set>
#include <string>

#include "core/stages/plan.hpp"
#include "runtime/log.hpp"

namespace lifeboat::engine {

// For --dry-run: logs each thing that a plan would do, once.
class DryRunLog {
 public:
  explicit DryRunLog(Log log) : log_(std::move(log)) {}

  void narrate(const Node& stored, const NodeSnapshot& snapshot, const Plan& plan, Time now);

 private:
  void say(const std::string& key, std::string_view message, const Fields& fields = {});
  void narrate_pod(const Pod& pod, const EvictionWindow& window, Time now);

  Log log_;
  std::set<std::string> said_before_;
  std::set<std::string> said_now_;
};

}  // namespace lifeboat::engine

#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <string>

#include "timeline.hpp"

namespace lifeboat::simulation {

// A true reason to drain a node, whether or not Lifeboat has heard of it.
struct Cause {
  std::string node;
  std::string kind;  // As in a notice.
  Time since;        // From when it calls for a drain.
  // The earliest that Lifeboat may know its deadline to be.
  std::optional<Time> deadline;
  std::optional<Time> guess;  // The earliest that it may assume.
  std::optional<Time> ended;
  bool may_be_lost = false;

  [[nodiscard]] bool is_lifeboats_own() const { return kind == "Manual" || kind == "Maintenance" || kind == "Repair"; }
  [[nodiscard]] bool can_be_paused() const {
    return is_lifeboats_own() || kind == "MachineDeletion" || kind == "RebalanceRecommendation";
  }
};

// What really happened, as the models tell the checker.
class Facts {
 public:
  // Left alone for this long, Lifeboat must have caught up with all that came before.
  static constexpr Duration time_to_catch_up = 15s;

  explicit Facts(const Timeline& timeline) : timeline_(&timeline) {}

  // Lifeboat may be blind, or unable to act, for so long. Errors that come back at once are no such excuse.
  void excuse(Duration length) {
    known_before_excuse_ = known_up_to();
    excused_until_ = std::max(excused_until_, timeline_->now() + length);
  }
  [[nodiscard]] bool has_been_quiet_for(Duration length) const { return timeline_->now() - excused_until_ >= length; }
  // The part of that which bears on a notice that is stored: for so long, the work of that process is held up, or that
  // on the node or pod of that name.
  void hinder(const std::string& name, Duration length) {
    hindered_until_[name] = std::max(hindered_until_[name], timeline_->now() + length);
  }
  [[nodiscard]] bool has_been_unhindered_for(const std::string& name, Duration length) const {
    const auto hindered = hindered_until_.find(name);
    return hindered == hindered_until_.end() || timeline_->now() - hindered->second >= length;
  }
  [[nodiscard]] Time known_up_to() const {
    return has_been_quiet_for(time_to_catch_up) ? timeline_->now() - time_to_catch_up : known_before_excuse_;
  }

  [[nodiscard]] bool was_paused_since(Time time) const {
    return paused_from <= timeline_->now() && paused_until >= time;
  }
  // For so long that Lifeboat must know.
  [[nodiscard]] bool is_surely_paused() const {
    return paused_from < known_up_to() && timeline_->now() + clock_error < paused_until;
  }

  Time paused_from = Time::max();
  Time paused_until;
  std::deque<Cause> causes;
  std::map<std::string, Time> drained_by_others_until;  // By node.
  Time last_auto_scaling_error;
  Time last_node_write_error;
  Time events_throttled_until;
  std::map<std::string, Time> evictions_hang_until;  // By app.
  Duration clock_error{};                            // How far off a process may be without noticing.

 private:
  const Timeline* timeline_;
  std::map<std::string, Time> hindered_until_;
  Time excused_until_ = Timeline::start;
  Time known_before_excuse_ = Timeline::start;
};

}  // namespace lifeboat::simulation

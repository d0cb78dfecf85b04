#pragma once

#include <set>

#include "core/model/terms.hpp"
#include "dossiers.hpp"

namespace lifeboat::simulation {

struct Breach {
  int promise = 0;  // As docs/promises.md numbers them.
  Time time;
  std::string what;
};

// Of the deadlines that came, how many were judged, and how many were not for each reason.
using Tally = std::map<std::string, int>;

inline Time created(const Object& object) { return object["metadata"]["creationTimestamp"].time().value(); }

// Holds Lifeboat to its promises. It judges what reaches the servers against what really happened, and sees nothing
// of what a process thinks.
class Checker : NonCopyable {
 public:
  Checker(const Timeline& timeline, const Scenario& scenario, const Store& store, const Cloud& cloud, Facts& facts)
      : timeline_(timeline),
        scenario_(scenario),
        store_(store),
        cloud_(cloud),
        facts_(facts),
        dossiers_(timeline, scenario, store, facts) {}

  void on_change(const Change& change);
  void on_pod_request(const Object& pod, std::string_view verb, Seconds grace);
  void on_event(JsonView event);
  void on_leaders_write(const std::string& process);
  void on_message_deleted(const Message& message);
  void on_deadline(const Cause& cause);
  // Why the deadline cannot be judged, or nothing.
  std::string excuse_at_deadline(const Cause& cause);
  void on_hook_completed(const Instance& instance);
  void on_hook_lapsing(const Instance& instance);
  // By a reboot, a Job, or if it `ends` for good.
  void on_instance_touched(const Instance& instance, bool ends);
  void on_tick();

  void require(bool holds, int promise, std::string_view otherwise);
  [[nodiscard]] const std::optional<Breach>& breach() const { return breach_; }
  [[nodiscard]] const Tally& deadlines() const { return deadlines_; }

 private:
  struct Drain {
    std::optional<Time> paced_since;  // If it could have waited.
    bool is_repair = false;
    bool has_stalled = false;
  };

  void check_notices(const Change& change);
  void check_marks(const Change& change);
  void check_repair_limits(const Change& change);
  void note_late_scale_in(const Change& change);
  void note_pacing(const Object& node);
  void check_release(const std::string& node, std::string_view what, bool frees_unreachable, bool for_reboot = false);
  [[nodiscard]] bool has_had_notice(const std::string& node, std::initializer_list<std::string_view> kinds) const;
  [[nodiscard]] bool was_off(const std::string& node) const;
  [[nodiscard]] std::optional<Time> earliest_deadline(const std::string& node) const;

  // In checker_repair.cpp.
  void check_replacement(const Instance& instance);
  void check_repair_step(const Instance& instance);
  void check_job(const Change& change);
  void note_brake();

  // In checker_maintenance.cpp.
  void check_maintenance(const Change& change);
  void note_maintenance(const Change& change);
  void check_done(const std::string& node);
  // Returns whether the step is a Maintenance's.
  bool check_maintenance_step(const std::string& node, const std::string& step);

  // In checker_workloads.cpp.
  [[nodiscard]] std::int64_t count_missing(const App& app) const;
  [[nodiscard]] const App* app_of(const Object& pod) const;
  [[nodiscard]] bool can_wait(const std::string& node) const;
  [[nodiscard]] bool may_wait_for_workload(const Object& pod) const;
  void note_workloads(const Change& change);
  void check_rollout(const Object& pod);
  void check_warnings();
  void check_settled(const std::string& node);

  // In checker_pods.cpp.
  [[nodiscard]] Time first_cause_on(const std::string& node) const;
  [[nodiscard]] std::optional<Time> soonest_end(const std::string& node) const;
  [[nodiscard]] bool is_able(const std::string& node, std::string_view kind) const;
  [[nodiscard]] bool is_behind_earlier_tier(const Object& pod, Time bound_by) const;
  [[nodiscard]] bool could_have_gone_early(const Object& pod, const Cause& cause) const;
  [[nodiscard]] bool is_blocked(const Object& pod, const Cause* spot) const;
  [[nodiscard]] std::string excuse_for(const Cause& cause) const;
  void check_consent(const Object& pod);
  void check_grace(const Object& pod, Seconds grace);
  void check_waits(const Object& pod, bool is_deleted);
  void check_promptness();
  void note_pods(const Change& change);

  const Timeline& timeline_;
  const Scenario& scenario_;
  const Store& store_;
  const Cloud& cloud_;
  const Facts& facts_;
  Dossiers dossiers_;
  std::map<std::string, Drain> draining_;
  std::map<std::string, Time> urgent_until_;
  std::map<const Cause*, Time> seems_due_;
  std::string leader_;
  // A leader whose reply is lost may stop acting after a longer gap.
  static constexpr Duration longest_renewal_gap = 4s;
  Time leader_since_;
  Time lease_renewed_;
  std::map<std::string, Time> free_since_;   // For each pod that should be on its way.
  std::map<std::string, Time> last_served_;  // For each detached pod: when its app last had another that was Ready.
  std::map<const Cause*, Time> last_able_;
  std::map<std::string, Time> free_to_drain_since_;  // By node: Lifeboat has been able to drain it, without a break.
  std::map<std::string, Time> last_long_chance_;     // By node: when the latest such time of 30 s began.

  std::map<std::string, Time> last_braked_;  // For each node that was unhealthy while Lifeboat knew too many to be.
  std::set<std::string> attempts_;
  std::set<std::pair<std::string, std::string>> steps_taken_;  // By a Maintenance: each node with its step.
  std::map<std::string, std::string> first_boots_;             // By node: when its maintenance began.
  std::set<std::pair<std::string, std::string>> steps_seen_through_;
  struct AppHistory {
    // The pods that drains which could wait have evicted since the app was last whole, each with its node and time.
    std::map<std::string, std::pair<std::string, Time>> evicted;
    bool has_other_loss = false;  // Since then too.
    Time last_short;
    std::optional<Time> warned;
  };
  std::map<std::string, AppHistory> apps_;
  std::map<std::pair<std::string, std::string>, Time>
      past_limit_;  // By app and node, until that is warned of and stored.
  Tally deadlines_;
  std::optional<Breach> breach_;
};

}  // namespace lifeboat::simulation

#pragma once

#include "cloud.hpp"
#include "store.hpp"

namespace lifeboat::simulation {

constexpr std::string_view karpenters_taint = "karpenter.sh/disrupted";
constexpr std::string_view autoscalers_taint = "ToBeDeletedByClusterAutoscaler";

struct StoredNotice {
  std::string event;  // Its source and its id.
  std::string kind;
  std::string action;
  std::string done_reason;
  std::optional<Time> deadline;
  bool is_active = false;
};

// Read from the annotations, with none of the product's code.
std::vector<StoredNotice> notices_on(const Object& node);
// For the checker alone: what a DrainRule says of the pod, in the words of the annotation.
constexpr std::string_view wish_by_rule = "simulation/drain-rule";
inline std::string wish_of(const Object& pod) {
  return pod.annotation("lifeboat.sh/drain").text() + pod.annotation(wish_by_rule).text();
}
inline bool is_placeholder(const Object& pod) { return pod.label("lifeboat.sh/placeholder").exists(); }
bool is_skipped(const Object& pod);

constexpr std::string_view safe_to_evict = "cluster-autoscaler.kubernetes.io/safe-to-evict";
// Nothing would re-create it, and nobody has said that it may go.
bool is_protected(const Object& pod);

// One node's past. A time of Time::max() means that it is still so.
struct Dossier {
  std::map<std::string, bool> has_ended;     // For each event that the Node has had a notice of.
  std::map<std::string, Time> last_active;   // By kind of notice.
  std::map<std::string, Time> active_since;  // The same, for those that are.
  Time last_unreachable;
  Time last_unhealthy;
  Time last_healthy;
  Time last_cordoned;
  std::optional<Time> draining_since;  // As its notices say.
  Time last_pod_change;
  Time last_pod_leaving;  // One was told to stop, or has gone.
  Cause* repair = nullptr;
};

// What the checker knows of each node, from the store's history and the true causes.
class Dossiers {
 public:
  Dossiers(const Timeline& timeline, const Scenario& scenario, const Store& store, Facts& facts)
      : timeline_(&timeline), scenario_(&scenario), store_(&store), facts_(&facts) {}

  void note(const Change& change);
  [[nodiscard]] const Dossier& of(const std::string& node) const;

  // Those that have begun, and that Lifeboat cannot yet know to be over.
  [[nodiscard]] std::vector<const Cause*> standing_causes(const std::string& node) const;
  // The name of a pod that a drain of the node has still to see gone, or nothing.
  [[nodiscard]] std::string pod_left_on(const std::string& node, bool for_reboot = false) const;
  // When no more nodes were unhealthy than the RepairPolicy allows.
  [[nodiscard]] Time last_within_max_unhealthy() const { return last_within_max_unhealthy_; }

 private:
  void note_notices(const Object& node, Dossier& dossier);
  void note_health(const Object& node, Dossier& dossier);
  void note_state(Time& last, bool holds) const;

  const Timeline* timeline_;
  const Scenario* scenario_;
  const Store* store_;
  Facts* facts_;
  std::map<std::string, Dossier> dossiers_;
  Time last_within_max_unhealthy_ = Time::max();
};

}  // namespace lifeboat::simulation

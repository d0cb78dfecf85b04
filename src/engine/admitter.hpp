#pragma once

#include <functional>
#include <map>
#include <set>

#include "core/admission/admission.hpp"
#include "core/admission/cluster_view.hpp"
#include "core/model/takeover.hpp"
#include "engine/node/evacuator.hpp"
#include "engine/pods/settling_tracker.hpp"
#include "engine/watches/drain_rule_watch.hpp"
#include "engine/watches/pause_watch.hpp"
#include "engine/watches/profile_reader.hpp"
#include "kube/catch_up.hpp"
#include "kube/reconciler.hpp"

namespace lifeboat::engine {

using Evacuators = std::map<std::string, std::unique_ptr<Evacuator>>;

// Runs admit() for a controller or a command. Its requests are the notices that wait on the Nodes, so they stand until
// they are admitted, whoever made them. It also makes the view that repair and maintenance are admitted by.
class Admitter : NonCopyable {
 public:
  // `on_held` is called with the name of a node whose hold has changed.
  Admitter(const Services& services, Log log, Limits limits, const Evacuators& evacuators, kube::CatchUp& catch_up,
           std::function<void(const std::string&)> on_held);

  void wake() { reconciler_.wake(); }
  // For a command: while a controller leads, that one admits the nodes that it has answered for.
  void defer_to_controller(bool leads) { defers_ = leads; }
  void on_drain_state(const std::optional<DrainState>& changed);
  // The drain keeps its slot until its workloads have settled.
  void on_node_gone(const Node& node, const Evacuator& evacuator);

  // It points into the cache, and holds until the loop next runs.
  ClusterView view(RequeueClock& clock);
  ProfileReader& profiles() { return profiles_; }
  [[nodiscard]] bool holds(const std::string& node_name) const { return holds_.contains(node_name); }
  [[nodiscard]] const SettlingTracker& settling() const { return settling_drains_; }
  [[nodiscard]] std::string group_of(const Node& node) const {
    return lifeboat::group_of(node, limits_.group_labels, facts_of(node));
  }

 private:
  Task<Result<>> sync(RequeueClock& clock);
  void watch_guards();
  [[nodiscard]] bool has_synced() const;
  [[nodiscard]] Evacuator* decider_for(const std::string& node_name) const;
  bool may_start_batches(const ClusterView& cluster);
  void decide(RequeueClock& clock);
  void start(const ClusterView& cluster, const Admissions& admissions, RequeueClock& clock);
  void hold_back(const std::map<std::string, Hold>& holds);
  [[nodiscard]] MachineFacts facts_of(const Node& node) const;
  [[nodiscard]] SettlingDrain settling_drain_of(const Node& node, Settling settling) const;

  const Services& services_;
  Log log_;
  Limits limits_;
  const Evacuators& evacuators_;
  kube::CatchUp& catch_up_;
  std::function<void(const std::string&)> on_held_;
  bool has_waiting_ = false;
  bool defers_ = false;
  std::shared_ptr<PauseWatch> pauses_;
  std::shared_ptr<DrainRuleWatch> rules_;
  Listeners<Pause>::Subscription pause_changes_;
  SettlingTracker settling_drains_;
  ProfileReader profiles_{services_, [this] { wake(); }};
  bool is_settling_awaited_ = false;
  std::map<std::string, Hold> holds_;
  std::size_t waiting_in_batches_ = 0;
  Instant batches_complete_at_;
  // Another command's nodes wait in the same line, and that command may have been killed.
  TakeoverTimer other_command_;
  std::set<std::string> abandoned_batches_;
  kube::Reconciler reconciler_;
};

}  // namespace lifeboat::engine

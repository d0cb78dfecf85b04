#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/report/evacuation.hpp"
#include "engine/evacuations.hpp"
#include "engine/node/evacuator.hpp"
#include "engine/pods/settling_tracker.hpp"
#include "engine/watches/drain_rule_watch.hpp"
#include "engine/watches/pause_watch.hpp"
#include "runtime/index.hpp"

namespace lifeboat::engine {

// Evacuates every node that has a notice, and asks admission whose turn it is. A node with nothing of Lifeboat's on it
// costs nothing but its entry in the cache, which must be ready.
class Fleet final : public Evacuations {
 public:
  Fleet(const Services& services, Log log, Limits limits);

  [[nodiscard]] const Services& services() const override { return services_; }
  [[nodiscard]] std::vector<const Node*> nodes_on(const std::string& machine) const override;
  [[nodiscard]] DrainState drain_state(const std::string& node_name) const override;
  [[nodiscard]] Listeners<Node>::Subscription subscribe(Listeners<Node>::Listener listener) override {
    return listeners_.subscribe(std::move(listener));
  }
  void mutate(const Node& node, std::string key, NodeMutation mutation) override;
  Admissions admit(RepairView repairs) override { return admit_all({.repairs = std::move(repairs)}); }
  Admissions admit_maintenance(std::vector<MaintenanceLoad> maintenances) override {
    return admit_all({.maintenances = std::move(maintenances)});
  }
  void reconsider(const Node* node) override;
  void note_power(const Node& node, Power power) override { evacuator_for(node).note_power(power); }
  Task<Result<>> refresh(std::string node_name) override;
  kube::CatchUp& catch_up() override { return catch_up_; }
  void emit_event(const Node& node, const KubeEvent& kube_event) override;
  // Adds the group that its Machine names, and the pods that were hurt since the last write.
  void describe(const Node& node, Evacuation& evacuation) const;

 private:
  struct TrackedNode {
    std::string node_uid;
    std::unique_ptr<Evacuator> evacuator;
    std::optional<DrainState> drain_state;
    std::optional<Hold> hold;
  };

  Evacuator& evacuator_for(const Node& node);
  void on_node_change(const Node& changed);
  void on_planned(const std::string& name);
  [[nodiscard]] bool can_retire(const std::string& name, const TrackedNode& tracked) const;
  Task<> run();
  void admit_soon();
  Admissions admit_all(FleetView view);
  bool add_drains(FleetView& view);
  [[nodiscard]] SettlingDrain settling_drain_of(const Node& node, const Evacuator& evacuator) const;
  void on_settling_drain_change(const SettlingDrain& changed);
  [[nodiscard]] MachineFacts facts_of(const Node& node) const;
  void hold_back(const std::string& name, const Hold& hold);

  Services services_;
  Log log_;
  Limits limits_;
  bool is_starting_ = true;
  kube::CatchUp catch_up_;
  std::shared_ptr<PauseWatch> pauses_ = services_.caches.pauses();
  std::shared_ptr<DrainRuleWatch> rules_ = services_.caches.drain_rules();
  SettlingTracker settling_drains_{services_,
                                   [this](const SettlingDrain& changed) { on_settling_drain_change(changed); }};
  Index by_machine_;
  Listeners<Node> listeners_;
  Signal work_due_;
  bool admission_due_ = false;
  bool someone_waits_ = false;
  std::set<std::string> retiring_;
  std::map<std::string, TrackedNode> tracked_;

  kube::Cache<Node>::Subscription subscription_;
  Listeners<Pause>::Subscription pause_changes_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::engine

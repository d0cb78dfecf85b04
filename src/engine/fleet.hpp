#pragma once

#include <map>
#include <set>

#include "core/report/evacuation.hpp"
#include "engine/admitter.hpp"
#include "engine/evacuations.hpp"
#include "engine/node/evacuator.hpp"
#include "engine/node/node_context.hpp"
#include "runtime/index.hpp"

// Keeps an evacuator for every node that has a notice. A node with nothing of Lifeboat's on it costs nothing but its
// entry in the cache, which must be ready.
namespace lifeboat::engine {

class Fleet final : public Evacuations {
 public:
  // A command gives the names of its own nodes in `only`. It counts the others, and does not touch them.
  Fleet(const Services& services, Log log, Limits limits, std::optional<std::set<std::string>> only = std::nullopt);

  [[nodiscard]] const Services& services() const override { return services_; }
  [[nodiscard]] std::vector<const Node*> nodes_on(const std::string& machine) const override;
  [[nodiscard]] DrainState drain_state(const std::string& node_name) const override;
  [[nodiscard]] Listeners<Node>::Subscription subscribe(Listeners<Node>::Listener listener) override {
    return listeners_.subscribe(std::move(listener));
  }
  void mutate(const Node& node, std::string key, NodeMutation mutation) override {
    evacuator_for(node).mutate(std::move(key), std::move(mutation));
  }
  ClusterView view(RequeueClock& clock) override { return admitter_.view(clock); }
  void reconsider(const Node* node) override;
  void note_power(const Node& node, Power power) override { evacuator_for(node).note_power(power); }
  Task<Result<>> refresh(std::string node_name) override;
  kube::CatchUp& catch_up() override { return catch_up_; }
  void emit_event(const Node& node, const KubeEvent& kube_event) override;

  // Adds the group that its Machine names, and the pods that were hurt since the last write.
  void describe(const Node& node, Evacuation& evacuation) const;

  // For a command: the controller that leads, if one does; and that it is done with one of its nodes.
  void expect_controller(const std::optional<NodeOwner>& controller);
  void leave(const std::string& node_name);
  [[nodiscard]] const Evacuator* find(const std::string& node_name) const;
  [[nodiscard]] const Admitter& admitter() const { return admitter_; }

 private:
  struct TrackedNode {
    std::string uid;
    std::optional<DrainState> drain_state;  // As the listeners last heard of it.
  };

  Evacuator& evacuator_for(const Node& node);
  void on_node_change(const Node& changed);
  void on_planned(const std::string& name);
  void forget(const std::string& name);

  Services services_;
  Log log_;
  std::optional<std::set<std::string>> only_;
  Mode mode_;
  kube::CatchUp catch_up_;
  Index by_machine_;
  Listeners<Node> listeners_;
  std::map<std::string, TrackedNode> tracked_;
  Evacuators evacuators_;
  Admitter admitter_;
  kube::Cache<Node>::Subscription subscription_;
};

}  // namespace lifeboat::engine

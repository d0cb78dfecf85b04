#pragma once

#include <map>
#include <set>

#include "core/model/drain_state.hpp"
#include "core/notices/listing.hpp"
#include "core/report/evacuation.hpp"
#include "engine/admitter.hpp"
#include "engine/node/evacuator.hpp"
#include "engine/node/node_context.hpp"
#include "runtime/index.hpp"

// Keeps an evacuator for every node that has a notice. A node with nothing of Lifeboat's on it costs nothing but its
// entry in the cache, which must be ready.
namespace lifeboat::engine {

// Its listeners are told of each Node that came, changed or went, or whose DrainState changed.
class Fleet : NonCopyable, public Listeners<Node> {
 public:
  // A command gives the names of its own nodes in `only`. It counts the others, and does not touch them.
  Fleet(const Services& services, Log log, Limits limits, std::optional<std::set<std::string>> only = std::nullopt);

  [[nodiscard]] const Services& services() const { return services_; }
  [[nodiscard]] const kube::Cache<Node>& nodes() const { return services_.nodes; }
  // Those with that machine_key(). The pointers hold until the loop next runs.
  [[nodiscard]] std::vector<const Node*> nodes_on(const std::string& machine) const;
  [[nodiscard]] DrainState drain_state(const std::string& node_name) const;
  // Keeps trying to store it, in the same patch as the marks that it leads to, until the Node shows it or is gone.
  // It replaces an unstored mutation with the same key.
  void mutate(const Node& node, std::string key, NodeMutation mutation) {
    evacuator_for(node).mutate(std::move(key), std::move(mutation));
  }
  // Stores a source's report of one event, under the event's ID.
  void report(const Node& node, const Notice& notice) {
    mutate(node, notice.id, [notice](Node& mutated, Time now) { apply_report(mutated, notice, now); });
  }
  // What all admission goes by. It holds until the loop next runs.
  ClusterView view(RequeueClock& clock) { return admitter_.view(clock); }
  ProfileReader& profiles() { return admitter_.profiles(); }
  // What the platforms say of that node has changed, or with null of any.
  void reconsider(const Node* node);
  // What the cloud says of the machine: On, Off or Unknown.
  void note_power(const Node& node, Power power) { evacuator_for(node).note_power(power); }
  // Reads the Node from the API server, for a decision that a stale cache must not make.
  Task<Result<>> refresh(std::string node_name);
  // For a decision that rests on all Nodes, or on there being none. It is made when the replica comes to lead.
  kube::CatchUp& catch_up() { return catch_up_; }
  void emit_event(const Node& node, const KubeEvent& kube_event);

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
  std::map<std::string, TrackedNode> tracked_;
  Evacuators evacuators_;
  Admitter admitter_;
  kube::Cache<Node>::Subscription subscription_;
};

}  // namespace lifeboat::engine

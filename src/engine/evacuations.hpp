#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/admission/admission.hpp"
#include "core/model/ownership.hpp"
#include "engine/node/node_mutation.hpp"
#include "engine/services.hpp"
#include "kube/cache.hpp"
#include "kube/catch_up.hpp"

// The controller's sources must not know how a node is drained, nor the engine where a notice comes from. This is all
// that they see of each other.
namespace lifeboat::engine {

// The cluster's nodes, as the controller's sources see them: a place to put notices, and to learn what came of them.
class Evacuations : NonCopyable {
 public:
  virtual ~Evacuations() = default;

  [[nodiscard]] virtual const Services& services() const = 0;
  [[nodiscard]] const kube::Cache<Node>& nodes() const { return services().nodes; }
  // Those with that machine_key(). The pointers hold until the loop next runs.
  [[nodiscard]] virtual std::vector<const Node*> nodes_on(const std::string& machine) const = 0;
  [[nodiscard]] virtual DrainState drain_state(const std::string& node_name) const = 0;
  // Told of each Node that came, changed or went, or whose DrainState changed.
  [[nodiscard]] virtual Listeners<Node>::Subscription subscribe(Listeners<Node>::Listener listener) = 0;

  // Keeps trying to store it, in the same patch as the marks that it leads to, until the Node shows it or is gone.
  // It replaces an unstored amendment with the same key.
  virtual void mutate(const Node& node, std::string key, NodeMutation mutation) = 0;
  // What all admission goes by. It holds until the loop next runs.
  virtual ClusterView view(RequeueClock& clock) = 0;
  // What the platforms say of that node has changed, or with null of any.
  virtual void reconsider(const Node* node) = 0;
  // The cloud's word on the machine: On, Off or Unknown.
  virtual void note_power(const Node& node, Power power) = 0;
  // Reads the Node from the API server, for a decision that a stale cache must not make.
  virtual Task<Result<>> refresh(std::string node_name) = 0;
  // For a decision that rests on all Nodes, or on there being none. It is made when the replica comes to lead.
  virtual kube::CatchUp& catch_up() = 0;
  virtual void emit_event(const Node& node, const KubeEvent& kube_event) = 0;
};

}  // namespace lifeboat::engine

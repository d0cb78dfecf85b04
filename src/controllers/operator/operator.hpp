#pragma once

#include <map>
#include <memory>
#include <string>

#include "controllers/operator/rollout.hpp"
#include "controllers/status_writer.hpp"
#include "engine/services.hpp"
#include "kube/cache.hpp"
#include "kube/reconciler.hpp"

namespace lifeboat::node_agents {

// --agent-image: keeps a DaemonSet of report-only agents for each NodeAgent, and says in its status how they are doing.
class Operator : NonCopyable {
 public:
  Operator(const engine::Services& services, Log log, Settings settings, Defaults defaults);

 private:
  // What this process remembers of a NodeAgent's DaemonSet.
  struct Memory {
    // The UID and generation that our last write left. An admission webhook may have made that differ from our wish.
    std::string applied;
    json::value status;
    Time unchanged_since;
    std::string said;
    // Only during a rollout, since there is one on every node.
    std::unique_ptr<kube::Cache<AgentPod>> pods;
    kube::Cache<AgentPod>::Subscription subscription;
  };

  void note_change(const DaemonSet* changed);
  bool must_leave_name_free(const NodeAgent& agent, RequeueClock& clock) const;
  Task<Result<>> sync(RequeueClock& clock);
  Task<kube::ApiResult<>> reconcile(std::string name, RequeueClock& clock);
  Task<kube::ApiResult<>> apply(NodeAgent agent);
  Task<kube::ApiResult<>> remove(std::string name);
  Task<kube::ApiResult<json::value>> write(kube::Call call, std::string_view what);
  Observation observe(const NodeAgent& agent, Memory& memory);
  [[nodiscard]] const DaemonSet* daemon_set_of(const std::string& name) const;
  [[nodiscard]] std::string daemon_sets_path() const;

  kube::Client& client_;
  const kube::Cache<Node>& nodes_;
  Log log_;
  Settings settings_;
  Defaults defaults_;
  engine::Effects own_effects_;
  engine::Effects& effects_;

  kube::Cache<NodeAgent> agents_;
  kube::Cache<DaemonSet> daemon_sets_;
  std::map<std::string, Memory> memories_;
  // By the name of a deleted DaemonSet. Not in its Memory, since the NodeAgent too may be deleted and made again.
  std::map<std::string, Time> names_free_until_;
  controllers::StatusWriter<NodeAgent> statuses_;
  kube::Reconciler reconciler_;
  kube::Cache<NodeAgent>::Subscription agent_changes_;
  kube::Cache<DaemonSet>::Subscription daemon_set_changes_;
};

}  // namespace lifeboat::node_agents

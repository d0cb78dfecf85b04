#pragma once

#include <map>
#include <memory>
#include <string>
#include <variant>

#include "controllers/guard/lookups.hpp"
#include "controllers/guard/pod_index.hpp"
#include "engine/watches/drain_rule_watch.hpp"
#include "engine/watches/workload_sources.hpp"

// All that the guard's decisions read. A drain of ours reads what it needs once it has begun, but a webhook has no time
// for that, so each replica keeps this for the whole cluster.
namespace lifeboat::guard {

class ClusterCaches : NonCopyable {
 public:
  ClusterCaches(kube::Client& client, kube::Cache<Node>& nodes, const Log& log, GuardPolicy policy);

  // Why no eviction can be judged, or empty.
  [[nodiscard]] std::string why_unusable() const;
  // Their first lists are on their way.
  [[nodiscard]] bool is_loading() const { return !why_unusable().empty() && read_error().empty(); }

  // These start to read whatever is not watched, and lookup_done is told when that has come.
  WorkloadView view_of(const WorkloadId& id);
  GuardVerdict judge(const Pod& pod, const Node& node, const ExternalDrain* drain, RequeueClock& clock);
  // The pod counts as gone until the watch has had time to show it.
  void note_let_through(const Pod& pod);

  kube::Client& client;
  kube::Cache<Node>& nodes;
  const GuardPolicy policy;
  PodIndex pods;
  Listeners<ClusterCaches> lookup_done;

 private:
  struct NodeClaim {
    std::string name;
    std::string resource_version;
    std::string node_name;
    std::optional<Time> termination_time;
  };
  struct Claim {
    bool is_exclusive = false;
    std::string refusal;
  };

  static NodeClaim decode_node_claim(JsonView object);
  [[nodiscard]] std::string read_error() const;
  [[nodiscard]] std::optional<Time> termination_time_of(const Node& node) const;
  void add_dependencies(WorkloadView& view, const Pod& pod);
  Task<kube::ApiResult<Claim>> read_claim(std::string path);
  Task<kube::ApiResult<bool>> look_for_autoscaler();

  std::map<std::string_view, kube::Cache<Workload>> owners_;  // By kind.
  kube::Cache<Budget> budgets_;
  engine::WorkloadSources sources_;
  std::shared_ptr<kube::Cache<engine::WorkloadSources::NamedService>> services_;
  engine::DrainRuleWatch rules_;
  kube::DiscoveredCache<NodeClaim> node_claims_;
  Lookups<WorkloadId, store::OwnerLookup> other_owners_;
  Lookups<std::string, Claim> claims_;  // By path.
  Lookups<std::monostate, bool> autoscaler_;
  std::map<std::string, Instant> let_through_;  // By UID.
  Instant next_pruning_;
};

}  // namespace lifeboat::guard

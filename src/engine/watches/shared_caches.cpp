#include "engine/watches/shared_caches.hpp"

#include "engine/watches/drain_index.hpp"
#include "engine/watches/drain_rule_watch.hpp"
#include "engine/watches/pause_watch.hpp"
#include "engine/watches/preemption_check.hpp"
#include "engine/watches/share.hpp"

namespace lifeboat::engine {
namespace {

constexpr Duration longest_yield_of_all_pods = 1min;

}  // namespace

std::shared_ptr<AllPods> SharedCaches::all_pods(Duration longest_yield) {
  const Instant now = client_->loop().now();
  if (all_pods_.expired()) {
    all_pods_asked_ = now;
  }
  if (const auto age = now - all_pods_asked_;
      age > longest_wait_for_all_pods && age < longest_wait_for_all_pods + longest_yield_of_all_pods) {
    return nullptr;
  }
  const kube::Query query{.what = "the cluster's pods",
                          .path = "/api/v1/pods",
                          .yields_to_evictions = std::min(longest_yield, longest_yield_of_all_pods)};
  return share(all_pods_, *client_, log_, query);
}

std::shared_ptr<BudgetWatch> SharedCaches::budgets(const std::string& namespace_name) {
  return share(budgets_, namespace_name, *client_, log_, namespace_name);
}

std::shared_ptr<WorkloadWatch> SharedCaches::workload(const WorkloadId& id) {
  return share(workloads_, id, workload_sources_, id);
}

std::shared_ptr<DrainIndex> SharedCaches::drain_index(kube::Cache<Node>& nodes) { return share(drain_index_, nodes); }

std::shared_ptr<PreemptionCheck> SharedCaches::preemption_check() { return share(preemption_check_, *client_); }

std::shared_ptr<LeaseWatch> SharedCaches::lease(const std::string& name) {
  return share(leases_, name, *client_, name);
}

std::shared_ptr<PauseWatch> SharedCaches::pauses() {
  auto watch = share(pauses_, *client_, log_, has_nths_role);
  watch->rediscover();
  return watch;
}

std::shared_ptr<DrainRuleWatch> SharedCaches::drain_rules() {
  return share(drain_rules_, *client_, log_, has_nths_role);
}

std::shared_ptr<ByNode<store::Placeholder>> SharedCaches::placeholders() {
  kube::Query query = store::all_placeholders();
  query.start_from_cache = true;
  query.poll_interval = 5s;
  query.idle_poll_interval = 10min;
  // Most clusters never have one, and whatever keeps this from reading pods is reported by the first drain.
  return share(placeholders_, *client_, log_.at_debug_level(), query, store::decode_placeholder);
}

std::shared_ptr<ByNode<store::Attachment>> SharedCaches::attachments() {
  // The API cannot select these by node.
  const kube::Query query{.what = "volume attachments", .path = "/apis/storage.k8s.io/v1/volumeattachments"};
  return share(attachments_, *client_, log_, query, store::decode_attachment);
}

}  // namespace lifeboat::engine

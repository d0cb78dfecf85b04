#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/model/constraints.hpp"
#include "core/model/node.hpp"
#include "engine/watches/budget_watch.hpp"
#include "engine/watches/by_node.hpp"
#include "engine/watches/lease_watch.hpp"
#include "engine/watches/workload_watch.hpp"
#include "kube/cache.hpp"
#include "kube/catch_up.hpp"
#include "runtime/non_copyable.hpp"
#include "store/objects.hpp"
#include "store/placeholder.hpp"

namespace lifeboat::engine {

// What the platforms that own machines say about draining their nodes. Only a controller has it.
class Platforms : NonCopyable {
 public:
  virtual ~Platforms() = default;

  // Some Machines or guards are still being listed, and no read has failed.
  [[nodiscard]] virtual bool is_awaited() const = 0;
  [[nodiscard]] virtual MachineFacts facts_of(const Node& node) const = 0;
  // The platform's drain rules for the node. Unset while they cannot be known.
  [[nodiscard]] virtual std::optional<PodRuleList> pod_rules_of(const Node& node) const = 0;
};

class PauseWatch;
class DrainIndex;
class DrainRuleWatch;
class PreemptionCheck;

constexpr Duration longest_wait_for_all_pods = 20s;
// So many drains are no storm. Each lists its own pods, and plans at every change.
constexpr std::size_t few_drains = 32;

// The pods of the whole cluster, for a storm.
struct AllPods : ByNode<Pod> {
  AllPods(kube::Client& client, const Log& log, kube::Query query)
      : ByNode(client, log, std::move(query), store::decode_pod),
        catch_up(client.loop(), log, "pod", [this] { return cache().catch_up(); }) {}

  kube::CatchUp catch_up;
  std::size_t nodes_checked = 0;
};

// The evictions that this process has yet to make before near deadlines. Each such drain adds its own.
struct Backlog {
  std::size_t drains = 0;
  std::size_t listed_drains = 0;  // Those that know their pods,
  std::size_t listed_pods = 0;    // and how many they had.
  std::size_t pods_left = 0;
  bool is_overloaded = false;  // From when optional work is dropped until the last of these drains has its pods gone.

  // A drain that does not know its pods yet is taken to have as many as the others.
  [[nodiscard]] std::size_t estimate() const {
    constexpr std::size_t usual_pods = 10;
    return pods_left + ((drains - listed_drains) * (listed_drains > 0 ? listed_pods / listed_drains : usual_pods));
  }
};

// Caches that several drains may need at once. Each lives for as long as some drain holds it.
class SharedCaches {
 public:
  SharedCaches(kube::Client& client, Log log)
      : client_(&client), log_(std::move(log)), workload_sources_(client, log_, [this] { return all_pods_.lock(); }) {}

  // Its watch may give way to evictions for `longest_yield`. Null if it may still be doing so, since a list that was
  // taken a while ago: a drain that begins then needs a fresher one.
  std::shared_ptr<AllPods> all_pods(Duration longest_yield);
  std::shared_ptr<BudgetWatch> budgets(const std::string& namespace_name);
  std::shared_ptr<ByNode<store::Attachment>> attachments();
  std::shared_ptr<WorkloadWatch> workload(const WorkloadId& id);
  std::shared_ptr<DrainIndex> drain_index(kube::Cache<Node>& nodes);
  std::shared_ptr<LeaseWatch> lease(const std::string& name);
  std::shared_ptr<PauseWatch> pauses();
  std::shared_ptr<DrainRuleWatch> drain_rules();
  std::shared_ptr<ByNode<store::Placeholder>> placeholders();
  std::shared_ptr<PreemptionCheck> preemption_check();

  [[nodiscard]] const Log& log() const { return log_; }

  std::size_t drains = 0;  // How many need their node's pods.
  const Platforms* platforms = nullptr;
  // aws-node-termination-handler's role has no right to Pauses and DrainRules, and must go on draining without it.
  bool has_nths_role = false;
  Backlog backlog;

 private:
  kube::Client* client_;
  Log log_;
  std::weak_ptr<AllPods> all_pods_;
  Instant all_pods_asked_;
  std::map<std::string, std::weak_ptr<BudgetWatch>> budgets_;
  std::weak_ptr<ByNode<store::Attachment>> attachments_;
  WorkloadSources workload_sources_;
  std::map<WorkloadId, std::weak_ptr<WorkloadWatch>> workloads_;
  std::map<std::string, std::weak_ptr<LeaseWatch>> leases_;
  std::weak_ptr<DrainIndex> drain_index_;
  std::weak_ptr<PauseWatch> pauses_;
  std::weak_ptr<PreemptionCheck> preemption_check_;
  std::weak_ptr<DrainRuleWatch> drain_rules_;
  std::weak_ptr<ByNode<store::Placeholder>> placeholders_;
};

// Tells whether the process that owns a drain or an operation still lives. It costs nothing while that is this
// process, or nobody.
class OwnerLiveness {
 public:
  // `other` is null if there is none. `on_change` is called when the answer for it changes.
  Liveness follow(const EvacuatorId* other, SharedCaches& caches, const std::function<void()>& on_change) {
    if (const std::string wanted = other != nullptr && other->holds_lease ? other->name : "";
        wanted != (watch_ ? watch_->lease() : "")) {
      watch_ = wanted.empty() ? nullptr : caches.lease(wanted);
      subscription_ = watch_ ? watch_->subscribe([on_change](const Liveness*) { on_change(); }) : nullptr;
    }
    return watch_ ? watch_->liveness() : Liveness::Unknown;
  }

 private:
  std::shared_ptr<LeaseWatch> watch_;
  Listeners<Liveness>::Subscription subscription_;
};

}  // namespace lifeboat::engine

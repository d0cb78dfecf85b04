#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/model/node.hpp"
#include "core/model/pod.hpp"
#include "core/model/selector.hpp"
#include "core/model/workload_id.hpp"

// What a drain knows of the workloads whose pods it moves. It goes by the pods themselves where it can: a workload's
// own status can still count one that was evicted.
namespace lifeboat {

// An older pod that is not Ready is broken, and no replacement that is still starting.
constexpr Duration longest_start = 10min;

// What a Job makes of a pod that is disrupted.
struct JobLimits {
  std::int64_t retries_left = 0;
  bool ignores_disruptions = false;
  std::optional<Time> failed_at;
};

// A Deployment, a StatefulSet, a Job, or what the scale of another controller says.
struct Workload {
  std::string namespace_name;
  std::string name;
  std::string uid;
  std::string resource_version;
  std::vector<Requirement> selector;
  std::optional<std::int64_t> replicas;
  std::int64_t ready_replicas = 0;
  // How many pods its own update takes down at once, and at least one. Unset for any number.
  std::optional<std::int64_t> max_unavailable;
  Seconds min_ready{};
  bool recreates = false;
  bool forbids_surge = false;
  std::string failure;  // Why it cannot make pods, such as a full quota.
  bool rolling_out = false;
  bool is_deleted = false;
  std::optional<JobLimits> job;

  [[nodiscard]] std::string full_name() const { return namespace_name + "/" + name; }
};

struct Service {
  std::string name;
  Labels selector;
};

// Each costs more to read than the one before, and includes it. Dependencies are its Services and claims.
enum class WorkloadDetail : std::uint8_t { None, Owner, Replicas, Dependencies };

// A time in which no replica served.
struct Downtime {
  std::string node_name;  // Of the last replica that served.
  Time began;
  std::optional<Time> ended;
};

struct WorkloadView {
  WorkloadDetail known = WorkloadDetail::None;
  std::string read_error;           // Why more is not known yet, if a read has failed.
  std::string refusal;              // Why its owner or its pods will never be.
  const Workload* owner = nullptr;  // Null if it is gone, or does not say what it wants.
  bool is_gone = false;
  std::vector<const Pod*> replicas;        // On any node.
  std::vector<Service> services;           // Those that select on the hash.
  std::set<std::string> exclusive_claims;  // Those that only one node can mount.
  std::string dependency_refusal;
  // The UIDs of the pods that this process has asked to stop, and that `replicas` may not show as stopping yet.
  std::set<std::string> evicting;
  std::set<std::string> were_pending;     // By UID: the replicas that had yet to start when they were first listed.
  std::int64_t job_retries_left = 0;      // Less those evictions.
  std::int64_t ready_before = 0;          // The most Ready pods that another drain counted before it began.
  bool awaits_node = false;               // A node that has moved some of its pods is to come back.
  std::optional<Downtime> last_downtime;  // One that began and ended between two plans would otherwise go unseen.

  [[nodiscard]] bool is_serving(const Pod& pod) const { return pod.is_serving() && !evicting.contains(pod.uid); }
  // Serving, and for its owner's minReadySeconds.
  [[nodiscard]] bool is_available(const Pod& pod, RequeueClock& clock) const;
  // Unset if nothing says how many pods it wants.
  [[nodiscard]] std::optional<std::int64_t> wanted() const;
};

using WorkloadViews = std::map<WorkloadId, WorkloadView>;
using WantedWorkloads = std::map<WorkloadId, WorkloadDetail>;

inline void want(WantedWorkloads& wanted, const WorkloadId& id, WorkloadDetail detail) {
  wanted[id] = std::max(wanted[id], detail);
}

// All that a drain knows of the cluster beyond its own node.
struct Surroundings {
  WorkloadViews workloads;
  // Whether another node is being drained. It gives nothing for one that is unknown.
  std::function<std::optional<bool>(const std::string&)> is_draining = [](const std::string&) { return false; };
  bool knows_other_drains = true;
  std::set<std::string> nodes_of_others;  // Of the replicas' nodes, those that another process is draining.
  std::optional<bool> has_autoscaler;     // Unset until it has been looked for.
  std::size_t backlog = 0;                // The pods that this process has yet to evict before a near deadline.
  bool is_overloaded = false;             // It has dropped optional work for those.
};

// Adds what another node's record says of the workloads that both drains move. `is_own_drain` if this process
// carries that drain out too.
void add_other_drain(Surroundings& surroundings, const Node& other, const Node& own, bool is_own_drain, Time now);

// The pod's Deployment, or else its controller. None for a pod that nothing would put on another node.
std::optional<WorkloadId> workload_id_of(const Pod& pod);
std::optional<WorkloadId> gang_id_of(const Pod& pod);
// The Deployment that the name of the pod's ReplicaSet points to, or empty.
std::string deployment_name_of(const Pod& pod);
// "deployment/cart", or "pod/debug" for a pod that nothing owns.
std::string workload_of(const Pod& pod);

// Why it is of no use to wait for the pods that the workload has made since then, or empty while it may be.
// With `may_get_node`, a mere lack of room is no reason.
std::string why_none_will_run(const WorkloadView& view, const std::string& node_name, Time since, bool may_get_node,
                              RequeueClock& clock);

}  // namespace lifeboat

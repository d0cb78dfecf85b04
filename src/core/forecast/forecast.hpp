#pragma once

#include "core/admission/cluster_view.hpp"
#include "core/forecast/snapshot.hpp"
#include "core/model/policy.hpp"
#include "core/notices/manual.hpp"

// People want to know what a notice would do before one comes. A second model of the drain would drift from the real
// one, so this runs the real plan() and admit(), on a clock of its own, against modelled answers. In the model every
// pod takes all of its grace to stop, and its replacement takes as long to be Ready as the pod itself did.
namespace lifeboat {

// What a drain would do to one pod.
struct PodForecast {
  enum class End : std::uint8_t { Stays, Evicted, Replaced, Deleted, Stuck };

  const Pod* pod = nullptr;
  End end = End::Stuck;
  std::int64_t order = 0;
  std::optional<Duration> stopped_after;  // From its node's turn until it is told to stop.
  Seconds grace{};
  bool stays_through_reboot = false;
  bool refused_to_the_last = false;
  bool is_never_evicted = false;
  bool leaves_none_serving = false;
  std::string why;  // What held it up last.
  std::string why_not_replaced;
  std::string rule;  // The drain rule that the pod follows, if any.
  // A replacement that lands on a node of the pool moves again. This is where it ends up.
  Placement placement;
  int moves = 0;
  bool competes_for_room = false;   // With a pod that finds none.
  HurtPod hurt;                     // By its removal alone.
  std::set<Time> stopped_in_turns;  // For a gang's pod: when each of the drains began that stop it.
};

struct Forecast {
  std::string node_name;
  Readiness readiness = Readiness::Ready;
  std::vector<PodForecast> pods;  // In the order in which they go.
  std::size_t newcomers = 0;      // The replacements that come from earlier nodes, and go again.
  Duration starts_after{};
  // These count from its turn. Each is unset if that never comes.
  std::optional<Duration> drained_after;
  std::optional<Duration> settled_after;
  bool has_stored_terms = false;  // They hold, and the request can only add to them.
};

struct WorkloadForecast {
  std::string namespace_name;
  std::string workload;
  std::int64_t ready = 0;
  std::int64_t fewest_ready = 0;
};

struct PoolForecast {
  std::vector<Forecast> nodes;  // In the order in which they go.
  std::vector<WorkloadForecast> workloads;
  // The rest is only for nodes that are taken together.
  std::optional<Duration> total;  // Until all are drained and have settled, if they ever do.
  Resources lacking;              // What the pods that find no room ask for, with their number as "pods".
};

struct ForecastRequest {
  std::vector<Node> nodes;
  ManualDrain drain;
  EvacuatorPolicy policy;
  Limits limits;
  bool is_cloud_notice = false;       // The drain's deadline stands for a cloud's.
  bool each_alone = false;            // As if it were the only one to go.
  std::optional<Duration> time_away;  // If set, each node takes pods again this long after it is drained.
};

PoolForecast forecast(const ForecastRequest& request, const ClusterSnapshot& cluster, Time now);

}  // namespace lifeboat

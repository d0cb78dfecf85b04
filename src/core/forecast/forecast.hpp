#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/forecast/snapshot.hpp"
#include "core/model/policy.hpp"
#include "core/notices/manual.hpp"

// People want to know what a notice would do before one comes. A second model of the drain would drift from the real
// one, so this runs the real one against modelled answers.
namespace lifeboat {

// What a drain would do to one pod.
struct PodFate {
  enum class End : std::uint8_t { Stays, Evicted, Replaced, Deleted, Stuck };

  const Pod* pod = nullptr;
  End end = End::Stuck;
  std::int64_t order = 0;
  std::optional<Duration> stopped_after;  // From the notice until it is told to stop.
  Seconds grace{};
  bool refused_to_the_last = false;
  bool leaves_none_serving = false;
  std::string why;  // What held it up last.
  std::string why_not_replaced;
};

struct Forecast {
  std::string node_name;
  std::vector<PodFate> fates;  // In the order in which they go.
  std::optional<Duration> drained_after;
  bool has_stored_terms = false;  // They hold, and the request can only add to them.
};

// Runs plan() on a clock of its own, against a model of the API server's answers. In the model every pod takes all of
// its grace to stop, and its replacement finds a node, and takes as long to be Ready as the pod itself did.
Forecast forecast(const Node& node, const ClusterSnapshot& cluster, const ManualDrain& request, const Policy& policy,
                  Time now);

}  // namespace lifeboat

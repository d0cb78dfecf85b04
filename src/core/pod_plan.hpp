#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/budget.hpp"
#include "core/deadline.hpp"
#include "core/node.hpp"
#include "core/pod.hpp"

namespace lifeboat {

enum class Method : std::uint8_t { Evict, Delete };

enum class Outcome : std::uint8_t {
  Accepted,
  RefusedByBudget,
  Refused,
  Undecided,  // No answer, or none about this pod: an outage, throttling, a pod that has gone meanwhile.
};

// The requests of one method for one pod.
struct Attempts {
  bool pending = false;
  std::optional<Time> sent;  // Unset while a pending request waits for its turn.
  Seconds grace{};
  std::optional<Outcome> outcome;
  Time answered;
  std::string answer;
  int setbacks = 0;
  std::optional<Time> refused_since;

  void begin() {
    pending = true;
    sent.reset();
  }
  void finish(Outcome result, std::string text, Time now);
};

struct PodHistory {
  Attempts eviction;
  Attempts deletion;
  std::string budgets_seen;  // PodStep::budgets_seen, of the last eviction.
};

// What this process has tried so far. Losing it costs repeated requests, and nothing else.
struct DrainHistory {
  std::map<std::string, PodHistory> pods;  // By UID.
  // By owner's UID: how many of its pods came to the node during the drain, and were evicted.
  std::map<std::string, int> comebacks;
};

struct Workload {
  std::vector<const Pod*> pods;
  // By namespace. One that is missing is unknown, which is not the same as having no budgets.
  std::map<std::string, std::vector<const Budget*>> budgets;
  const DrainHistory* history = nullptr;
};

struct PodStep {
  const Pod* pod = nullptr;
  Method method = Method::Evict;
  // The moment by which the request should be out. The most urgent are sent first.
  Time urgency = Time::max();
  // The state of the pod's budgets that this step was decided on.
  std::string budgets_seen;
};

struct Blocker {
  std::string pod;
  std::string why;
  Time since;
};

struct PodPlan {
  std::vector<PodStep> steps;
  std::vector<Blocker> blockers;
  std::set<std::string> budget_namespaces;  // Whose budgets are worth watching.
  std::size_t remaining = 0;
  bool all_told_to_stop = true;
  bool all_gone = false;
};

PodPlan plan_pods(const Node& node, const Workload& workload, const Window& window, const Policy& policy,
                  Moment& moment);

}  // namespace lifeboat

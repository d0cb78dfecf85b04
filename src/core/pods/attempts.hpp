#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/model/node.hpp"

// What a process remembers of the requests that it has sent for a node's pods.
namespace lifeboat {

enum class Method : std::uint8_t { Evict, Delete, Detach, Reattach };

enum class Outcome : std::uint8_t {
  Accepted,
  RefusedByBudget,
  Refused,
  Undecided,  // No answer, or none about this pod: an outage, throttling, a pod that has gone meanwhile.
};

// When a watch should bring the news, asking again is only a safety net.
constexpr Duration watched_retry = 30s;
// How long a request may go unanswered before its pod is named as a blocker.
constexpr Duration answer_timeout = 5s;

// The requests of one method for one pod.
struct Attempts {
  bool pending = false;
  std::optional<Time> sent;        // Unset while a pending request waits for its turn.
  std::optional<Time> first_sent;  // Since the last that was accepted.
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
  void send(Seconds asked_grace, Time now) {
    sent = now;
    first_sent = first_sent.value_or(now);
    grace = asked_grace;
  }
  void finish(Outcome result, std::string text, Time now);
  [[nodiscard]] bool was_refused() const { return outcome == Outcome::Refused || outcome == Outcome::RefusedByBudget; }
  bool is_retry_due(Duration longest_pause, RequeueClock& clock) const;
};

class PodHistory {
 public:
  Attempts eviction;
  std::string budgets_seen;  // PodStep::budgets_seen, of the last eviction.

  Attempts& of(Method method);
  [[nodiscard]] const Attempts& of(Method method) const;
  [[nodiscard]] bool has_pending() const {
    return eviction.pending || (others_ && std::ranges::any_of(*others_, &Attempts::pending));
  }

 private:
  Boxed<std::array<Attempts, 3>> others_;  // A storm has tens of thousands of pods, and most are only evicted.
};

// What this process has tried so far. Losing it costs repeated requests, and what the stored history does not have yet.
struct RemovalHistory {
  std::map<std::string, PodHistory> pods;  // By UID.
  std::optional<Time> cordon_seen;         // While the Node shows one.
  // By owner's UID: how many of its pods have come back, and were evicted.
  std::map<std::string, int> comebacks;
  // The UIDs of the pods that tolerate the cordon, and were there at the first look.
  std::optional<std::set<std::string>> tolerant_from_the_start;
  // For the node's DrainHistory.
  std::size_t max_pods = 0;
  HurtPods hurt;
  std::map<WorkloadId, std::vector<std::string>> evicted_of_jobs;  // The pods' names.

  void note_cordon(bool is_stored, Time now);
  // What the scheduler placed before the cordon says nothing of what an owner wants.
  [[nodiscard]] bool has_come_back(Time pod_created, Time drain_started) const {
    return pod_created >= drain_started && pod_created >= cordon_seen;
  }
};

// The pause after so many setbacks.
Duration doubling(Duration first, int times, Duration most);

}  // namespace lifeboat

#include <fmt/core.h>

#include <algorithm>

#include "core/base/find.hpp"
#include "core/base/text.hpp"
#include "core/pods/removal.hpp"

namespace lifeboat {
namespace {

std::string explain_budget_refusal(const PodInputs& inputs) {
  std::string why = inputs.history.eviction.answer;
  if (inputs.budgets && !inputs.budgets->empty()) {
    const std::vector<std::string> names = collect(*inputs.budgets, &Budget::name);
    const Budget& first = *inputs.budgets->front();
    why = names.size() > 1 ? fmt::format("budgets {} overlap, so no eviction can pass", join(names, ", "))
                           : fmt::format("budget {} allows no disruption ({} healthy, {} needed)", first.name,
                                         first.current_healthy, first.desired_healthy);
    if (names.size() == 1 && !first.sync_failure.empty()) {
      return fmt::format("budget {} allows no disruption, since Kubernetes cannot work it out: {}", first.name,
                         first.sync_failure);
    }
  }
  if (!inputs.pod.ready) {
    why += "; the pod is not Ready, and unhealthyPodEvictionPolicy: AlwaysAllow on the budget would let it go";
  }
  return why;
}

// What the record says of the pod, if it was refused in this drain.
const Blocker* stored_refusal(const Pod& pod, const Node& node, Time started) {
  if (!node.record || node.record->remaining.blockers.empty() || pod.deletion) {
    return nullptr;
  }
  const std::vector<Blocker>& stored = node.record->remaining.blockers;
  const auto found = std::ranges::find(stored, pod.full_name(), &Blocker::pod);
  const bool stands = found != stored.end() && found->since >= std::max(pod.created, started) &&
                      (found->reason == BlockReason::Budget || found->reason == BlockReason::Refused);
  return stands ? &*found : nullptr;
}

}  // namespace

std::optional<Blocker> explain_refusal(const PodInputs& inputs, const Node& node, Time started, RequeueClock& clock) {
  const Attempts& eviction = inputs.history.eviction;
  const Blocker* stored = stored_refusal(inputs.pod, node, started);
  if (!eviction.refused_since) {
    // Said so that another evacuator does not take this one for dead.
    if (eviction.first_sent && clock.reached_or_requeue(*eviction.first_sent + answer_timeout) &&
        !inputs.pod.deletion) {
      return Blocker{.pod = inputs.pod.full_name(),
                     .reason = BlockReason::NoAnswer,
                     .why = "its eviction gets no answer",
                     .since = *eviction.first_sent};
    }
    return stored != nullptr && !eviction.outcome ? std::optional(*stored) : std::nullopt;
  }
  const bool by_budget = eviction.outcome == Outcome::RefusedByBudget;
  Blocker fresh{.pod = inputs.pod.full_name(),
                .reason = by_budget ? BlockReason::Budget : BlockReason::Refused,
                .why = by_budget ? explain_budget_refusal(inputs) : eviction.answer,
                .since = *eviction.refused_since};
  if (stored != nullptr && stored->reason == fresh.reason && stored->since < fresh.since) {
    if (by_budget && !inputs.budgets) {
      fresh.why = stored->why;
    }
    fresh.since = stored->since;
  }
  return fresh;
}

}  // namespace lifeboat

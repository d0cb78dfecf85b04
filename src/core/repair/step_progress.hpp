#pragma once

#include "core/repair/decision.hpp"

// Follows the step that an episode has under way: whether it has been taken, and for how long it gets to help.
namespace lifeboat {

// A reboot may have been asked for with no record of it. By then it would show, as a new boot or a node not Ready.
constexpr Duration time_for_reboot_to_show = 2min;

void forget_step(Episode& episode);
void mark_taken(Episode& episode, Time now);
[[nodiscard]] bool has_taken(const Episode& episode, bool StepTraits::* trait);
[[nodiscard]] bool has_rebooted(const Node& node, const Episode& episode);

// By the provider's word, or because it shows.
void note_whether_step_was_taken(Episode& episode, const RepairCandidate& candidate, Time now);
// Whether the step's Job has yet to end, and so may still do something to the node.
bool is_job_at_work(const Episode& episode, const RepairCandidate& candidate, RequeueClock& clock);
// Whether the next step is to wait. It notes until when, and takes back a step whose Job never got a pod.
bool awaits_effect_of_step(Episode& episode, const RepairCandidate& candidate, const RepairPolicy& policy,
                           Duration toleration, RequeueClock& clock);

}  // namespace lifeboat

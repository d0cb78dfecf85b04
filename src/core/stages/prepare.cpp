// Between the cordon and the first eviction: starts the drain's clock, and turns the terms into its window.

#include "core/notices/deadline.hpp"
#include "core/stages/stages.hpp"

namespace lifeboat::stages {

StageResult prepare(const StageInput& input, Plan& plan) {
  if (!plan.drains()) {
    return StageResult::Done;
  }
  const Terms& terms = plan.verdict.terms;
  Window& window = plan.window;
  plan.progress.started = plan.progress.started.value_or(input.moment.now());
  window = {.started = *plan.progress.started,
            .deadline = time_of(terms.deadline),
            .forcing_deadline = plan.verdict.forcing_deadline,
            .grace = terms.pod_grace,
            .replace_first = terms.replace_first,
            .rules = plan.window.rules};
  if (input.situation.power == Power::Off) {  // A budget protects nothing on a machine that is off.
    window.deadline = window.started;
    window.forcing_deadline = terms.at_deadline == AtDeadline::Delete ? window.deadline : window.forcing_deadline;
  }
  return StageResult::Done;
}

}  // namespace lifeboat::stages

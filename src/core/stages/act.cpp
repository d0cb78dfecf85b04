// The node is drained, and its machine may go. Completing a hook, releasing a Machine or taking a repair step is the
// job of the source that asked for the drain, which the plan's DrainState tells. This stage lasts until each has stored
// that its provider has accepted.

#include <algorithm>

#include "core/base/assert.hpp"
#include "core/stages/marks.hpp"
#include "core/stages/stages.hpp"

namespace lifeboat::stages {
namespace {

bool awaits_provider(const Notice& cause, const Node& node) {
  switch (cause.kind) {
    case NoticeKind::ASGLifecycle:
      return cause.hook.is_open();
    case NoticeKind::MachineDeletion:
      return !cause.machine_gone;
    case NoticeKind::Repair:
      return node.episode && !node.episode->step_taken;
    case NoticeKind::Maintenance:
      return std::ranges::any_of(node.visits, [](const Visit& each) { return each.phase < Visit::Phase::Returning; });
    case NoticeKind::SpotInterruption:
    case NoticeKind::RebalanceRecommendation:
    case NoticeKind::ScheduledEvent:
    case NoticeKind::StateChange:
    case NoticeKind::Manual:
      return false;
  }
  assert_exhaustive();
}

}  // namespace

StageResult act(const StageInput& input, Plan& plan) {
  if (plan.drains() && plan.resolved.terms.rules.out_of_service_taint && !input.snapshot.extra_marks_refused) {
    assert_that(plan.progress.finished.has_value(), "the out-of-service taint comes only after the drain");
    add_out_of_service_taint(plan.node);
  }
  const bool waits =
      std::ranges::any_of(plan.resolved.causes, [&](const Notice& cause) { return awaits_provider(cause, plan.node); });
  return waits ? StageResult::Waiting : StageResult::Done;
}

}  // namespace lifeboat::stages

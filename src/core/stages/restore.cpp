// No notice holds the node any more, so all that the record lists is undone.

#include "core/base/assert.hpp"
#include "core/stages/marks.hpp"
#include "core/stages/stages.hpp"

namespace lifeboat::stages {

StageResult restore(const StageInput& /*input*/, Plan& plan) {
  assert_that(plan.resolved.held < Action::Cordon, "a node is restored only when no notice holds it");
  plan.progress = {};
  undo_marks_beyond(plan.node, plan.resolved.held);
  return plan.node.record ? StageResult::Waiting : StageResult::Done;
}

}  // namespace lifeboat::stages

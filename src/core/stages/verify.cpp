// Keeps the node as it is for as long as a notice holds it. Most such nodes never come back. For one that does, its
// notice ends when it is Ready on a new boot, has outlived the event (core/notices/lifetime), or is healthy again.

#include "core/stages/stages.hpp"

namespace lifeboat::stages {

StageResult verify(const StageInput& /*input*/, Plan& plan) {
  return plan.resolved.held >= Action::Cordon ? StageResult::Waiting : StageResult::Done;
}

}  // namespace lifeboat::stages

#include "providers/registry/step_router.hpp"

#include "core/base/assert.hpp"
#include "providers/external/external.hpp"
#include "providers/job/job.hpp"

namespace lifeboat::providers {

StepRouter::StepRouter(const Services& services, Owners& owners, const std::function<void()>& on_change)
    : owners_(owners), jobs_(make_jobs(services)), remediations_(make_remediations(services, owners)) {
  for (StepObjects* each : {jobs_.get(), remediations_.get()}) {
    subscriptions_.push_back(each->subscribe([on_change](const StepObject*) { on_change(); }));
  }
}

StepObjects* StepRouter::step_objects_for(const Step& step, const Ownership& owner) const {
  switch (step.kind) {
    case StepKind::Cordon:
    case StepKind::Drain:
    case StepKind::Replace:
      return nullptr;
    case StepKind::Reboot:
      return owner.can_take(step.kind) ? nullptr : jobs_.get();
    case StepKind::Job:
      return jobs_.get();
    case StepKind::Remediation:
      return remediations_.get();
  }
  assert_exhaustive();
}

StepProvider* StepRouter::of(const Step& step, const Ownership& owner) const {
  return owner.can_take(step.kind) ? static_cast<StepProvider*>(owners_.provider(owner.provider))
                                   : step_objects_for(step, owner);
}

void StepRouter::follow(const Step& step, const Ownership& owner) const {
  if (StepObjects* step_objects = step_objects_for(step, owner)) {
    step_objects->follow(step);
  }
}

std::optional<StepObjectState> StepRouter::step_object_of(const Node& node) const {
  const auto job = jobs_->state_of(node);
  return job ? job : remediations_->state_of(node);
}

}  // namespace lifeboat::providers

#include "providers/registry/step_router.hpp"

#include "core/base/assert.hpp"
#include "providers/step_objects/step_objects.hpp"

namespace lifeboat::providers {

StepRouter::StepRouter(const Services& services, Owners& owners)
    : owners_(owners), jobs_(make_jobs(services)), remediations_(make_remediations(services, owners)) {}

StepObjects* StepRouter::step_objects_for(const Step& step, const Ownership& owner) const {
  switch (step.kind) {
    case StepKind::Cordon:
    case StepKind::Drain:
    case StepKind::Replace:
      return nullptr;
    case StepKind::Reboot:
      return owner.can_take(step.kind) ? nullptr : jobs_.get();
    case StepKind::Job:
    case StepKind::Fence:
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

void StepRouter::follow(const std::vector<Step>& steps) const {
  for (const Step& step : steps | std::views::filter([](const Step& each) { return !each.action.empty(); })) {
    step_objects_for(step, {})->follow(step);
  }
}

void StepRouter::follow(const Node& node, const Operation& operation) const {
  // Only its spec says what kind of object a remediation is.
  if (operation.is_at_steps() && step_objects_for({.kind = operation.step->kind}, owner_of(node)) == jobs_.get()) {
    jobs_->follow({});
  }
}

std::optional<StepObjectState> StepRouter::step_object_of(const Node& node) const {
  const auto job = jobs_->state_of(node);
  return job ? job : remediations_->state_of(node);
}

}  // namespace lifeboat::providers

#include "providers/registry/step_takers.hpp"

#include "core/base/assert.hpp"
#include "providers/external/external.hpp"
#include "providers/job/job.hpp"

namespace lifeboat::providers {

StepTakers::StepTakers(const Services& services, Owners& owners, const std::function<void()>& on_change)
    : owners_(owners), jobs_(make_jobs(services)), remediations_(make_remediations(services, owners)) {
  for (Errands* each : {jobs_.get(), remediations_.get()}) {
    subscriptions_.push_back(each->subscribe([on_change](const Errand*) { on_change(); }));
  }
}

Errands* StepTakers::errands_for(const Step& step, const Ownership& owner) const {
  switch (step.kind) {
    case RepairStep::Cordon:
    case RepairStep::Drain:
    case RepairStep::Replace:
      return nullptr;
    case RepairStep::Reboot:
      return owner.can_take(step.kind) ? nullptr : jobs_.get();
    case RepairStep::Job:
      return jobs_.get();
    case RepairStep::Remediation:
      return remediations_.get();
  }
  assert_exhaustive();
}

StepTaker* StepTakers::of(const Step& step, const Ownership& owner) const {
  return owner.can_take(step.kind) ? static_cast<StepTaker*>(owners_.provider(owner.provider))
                                   : errands_for(step, owner);
}

void StepTakers::follow(const Step& step, const Ownership& owner) const {
  if (Errands* errands = errands_for(step, owner)) {
    errands->follow(step);
  }
}

std::optional<ErrandState> StepTakers::errand_of(const Node& node) const {
  const auto job = jobs_->state_of(node);
  return job ? job : remediations_->state_of(node);
}

}  // namespace lifeboat::providers

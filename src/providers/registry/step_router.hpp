#pragma once

#include <memory>

#include "providers/registry/owners.hpp"
#include "providers/step_objects/step_objects.hpp"

namespace lifeboat::providers {

// Who takes each step.
// Its listeners are told of each Job or remediation that changes.
class StepRouter final : public engine::StepProviders, public Listeners<StepObject> {
 public:
  StepRouter(const Services& services, Owners& owners);

  [[nodiscard]] Ownership owner_of(const Node& node) const override { return owners_.of(node); }
  [[nodiscard]] StepProvider* of(const Step& step, const Ownership& owner) const override;
  [[nodiscard]] std::optional<StepObjectState> step_object_of(const Node& node) const override;

  // From here on, the objects of a spec's actions and of a node's stored step are known, whichever leader created them.
  void follow(const std::vector<Step>& steps) const;
  void follow(const Node& node, const Operation& operation) const;
  [[nodiscard]] bool is_awaited() const { return jobs_->is_awaited() || remediations_->is_awaited(); }

 private:
  [[nodiscard]] StepObjects* step_objects_for(const Step& step, const Ownership& owner) const;

  Owners& owners_;
  std::unique_ptr<StepObjects> jobs_;
  std::unique_ptr<StepObjects> remediations_;
  Subscription job_changes_ = jobs_->subscribe(std::bind_front(&StepRouter::notify, this));
  Subscription remediation_changes_ = remediations_->subscribe(std::bind_front(&StepRouter::notify, this));
};

}  // namespace lifeboat::providers

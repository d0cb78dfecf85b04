#pragma once

#include <functional>
#include <memory>

#include "providers/registry/owners.hpp"
#include "providers/step_objects/step_objects.hpp"

namespace lifeboat::providers {

// Who takes each step.
class StepRouter : NonCopyable {
 public:
  // `on_change` is called when something that was made for a step changes.
  StepRouter(const Services& services, Owners& owners, const std::function<void()>& on_change);

  // Null for a step that the evacuation takes by itself, or that the node has no owner for.
  [[nodiscard]] StepProvider* of(const Step& step, const Ownership& owner) const;
  // As StepObjects::follow, if the step makes something.
  void follow(const Step& step, const Ownership& owner) const;
  [[nodiscard]] bool is_awaited() const { return jobs_->is_awaited() || remediations_->is_awaited(); }
  [[nodiscard]] std::optional<StepObjectState> step_object_of(const Node& node) const;

 private:
  [[nodiscard]] StepObjects* step_objects_for(const Step& step, const Ownership& owner) const;

  Owners& owners_;
  std::unique_ptr<StepObjects> jobs_;
  std::unique_ptr<StepObjects> remediations_;
  std::vector<Listeners<StepObject>::Subscription> subscriptions_;
};

}  // namespace lifeboat::providers

#pragma once

#include <functional>
#include <memory>

#include "providers/errands/errands.hpp"
#include "providers/registry/owners.hpp"

namespace lifeboat::providers {

// Who takes each step.
class StepTakers : Pinned {
 public:
  // `on_change` is called when something that was made for a step changes.
  StepTakers(const Services& services, Owners& owners, const std::function<void()>& on_change);

  // Null for a step that the evacuation takes by itself, or that the node has no owner for.
  [[nodiscard]] StepTaker* of(const Step& step, const Ownership& owner) const;
  // As Errands::follow, if the step makes something.
  void follow(const Step& step, const Ownership& owner) const;
  [[nodiscard]] bool is_awaited() const { return jobs_->is_awaited() || remediations_->is_awaited(); }
  [[nodiscard]] std::optional<ErrandState> errand_of(const Node& node) const;

 private:
  [[nodiscard]] Errands* errands_for(const Step& step, const Ownership& owner) const;

  Owners& owners_;
  std::unique_ptr<Errands> jobs_;
  std::unique_ptr<Errands> remediations_;
  std::vector<Listeners<Errand>::Subscription> subscriptions_;
};

}  // namespace lifeboat::providers

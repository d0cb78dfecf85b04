#pragma once

#include <functional>
#include <memory>

#include "providers/registry/owners.hpp"
#include "providers/step_objects/step_objects.hpp"

namespace lifeboat::providers {

// Who takes each step.
class StepRouter final : public engine::StepProviders {
 public:
  StepRouter(const Services& services, Owners& owners);

  [[nodiscard]] Ownership owner_of(const Node& node) const override { return owners_.of(node); }
  [[nodiscard]] StepProvider* of(const Step& step, const Ownership& owner) const override;
  [[nodiscard]] std::optional<StepObjectState> step_object_of(const Node& node) const override;

  // From here on, the objects of a spec's actions and of a node's stored step are known, whichever leader created them.
  void follow(const std::vector<Step>& steps) const;
  void follow(const Node& node, const Operation& operation) const;
  [[nodiscard]] bool is_awaited() const { return jobs_->is_awaited() || remediations_->is_awaited(); }
  // The listener is called when one of those objects changes.
  [[nodiscard]] std::shared_ptr<void> subscribe(const Listeners<StepObject>::Listener& listener) const {
    return std::make_shared<std::array<std::shared_ptr<void>, 2>>(
        std::array<std::shared_ptr<void>, 2>{jobs_->subscribe(listener), remediations_->subscribe(listener)});
  }

 private:
  [[nodiscard]] StepObjects* step_objects_for(const Step& step, const Ownership& owner) const;

  Owners& owners_;
  std::unique_ptr<StepObjects> jobs_;
  std::unique_ptr<StepObjects> remediations_;
};

}  // namespace lifeboat::providers

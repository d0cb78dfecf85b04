#pragma once

#include "core/base/result.hpp"
#include "core/model/node.hpp"
#include "core/model/ownership.hpp"
#include "core/operation/step_status.hpp"
#include "runtime/non_copyable.hpp"

// Each platform has its own way to reboot or terminate a machine, so the step runner knows providers only by this.
namespace lifeboat::engine {

struct StepRequest {
  Step step;
  Node node;
  bool pods_remain = false;        // The drain has run out of time, and the platform should not begin one of its own.
  bool may_go_unreplaced = false;  // A person has allowed a machine to be terminated that nothing would re-create.
  bool is_check_only = false;      // The step will not be taken, so its check need not ask for Lifeboat's rights.
  std::string_view policy_kind = "RepairPolicy";  // Or Maintenance.
  std::string policy;
  std::string policy_uid;
  std::int64_t generation = 0;  // A check does not hold for a later one.
};

class StepProvider : NonCopyable {
 public:
  virtual ~StepProvider() = default;

  // Finds out, from whoever knows, whether the step can be taken and would hit the right machine.
  virtual Task<StepCheck> confirm(StepRequest request) = 0;
  // It is safe to repeat, but for an owner's reboot.
  virtual Task<Result<>> take_step(StepRequest request) = 0;
};

class StepProviders : NonCopyable {
 public:
  virtual ~StepProviders() = default;

  [[nodiscard]] virtual Ownership owner_of(const Node& node) const = 0;
  // Null for a step that the evacuation takes by itself, or that the node has no owner for.
  [[nodiscard]] virtual StepProvider* of(const Step& step, const Ownership& owner) const = 0;
  // The Job or the remediation of the node's current step.
  [[nodiscard]] virtual std::optional<StepObjectState> step_object_of(const Node& node) const = 0;
};

}  // namespace lifeboat::engine

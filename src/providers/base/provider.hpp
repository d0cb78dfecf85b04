#pragma once

#include <string_view>
#include <vector>

#include "core/base/result.hpp"
#include "core/model/node.hpp"
#include "core/model/ownership.hpp"
#include "core/repair/decision.hpp"
#include "runtime/non_copyable.hpp"
#include "runtime/task.hpp"

// Each platform has its own way to reboot or end a machine. A provider is one of those, so that repair and deletion
// need know none.
namespace lifeboat::providers {

struct StepRequest {
  Step step;
  Node node;
  bool pods_remain = false;        // The drain has run out of time, and the platform should not begin one of its own.
  bool may_go_unreplaced = false;  // A person has said so.
  bool is_check_only = false;      // Nothing will come of it, so looking into it may write nothing.
  std::string_view policy_kind = "RepairPolicy";  // Or Maintenance.
  std::string policy;
  std::string policy_uid;
};

class StepProvider : NonCopyable {
 public:
  virtual ~StepProvider() = default;

  // Finds out, from whoever knows, whether the step can be taken and would hit the right machine.
  virtual Task<StepCheck> confirm(StepRequest order) = 0;
  // It is safe to repeat, but for an owner's reboot.
  virtual Task<Result<>> take_step(StepRequest order) = 0;
};

class Provider : public StepProvider {
 public:
  [[nodiscard]] virtual std::string_view name() const = 0;
  // One for each of its machines that names the node. It says which steps that can take, and what "broken" means.
  [[nodiscard]] virtual std::vector<Ownership> claims_on(const Node& node) const = 0;
  virtual Task<Power> power_of(Node node) = 0;
};

}  // namespace lifeboat::providers

#pragma once

#include <string_view>
#include <vector>

#include "core/base/result.hpp"
#include "core/model/node.hpp"
#include "core/model/ownership.hpp"
#include "core/repair/decision.hpp"
#include "engine/steps/step_provider.hpp"
#include "runtime/non_copyable.hpp"
#include "runtime/task.hpp"

// Each platform has its own way to reboot or end a machine. A provider is one of those, so that repair and deletion
// need know none.
namespace lifeboat::providers {

using engine::StepProvider;
using engine::StepRequest;

class Provider : public StepProvider {
 public:
  [[nodiscard]] virtual std::string_view name() const = 0;
  // One for each of its machines that names the node. It says which steps that can take, and what "broken" means.
  [[nodiscard]] virtual std::vector<Ownership> claims_on(const Node& node) const = 0;
  virtual Task<Power> power_of(Node node) = 0;
};

}  // namespace lifeboat::providers

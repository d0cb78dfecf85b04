#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "core/maintenance/node_record.hpp"
#include "core/model/node.hpp"
#include "core/model/ownership.hpp"
#include "engine/steps/step_provider.hpp"
#include "providers/base/services.hpp"
#include "runtime/task.hpp"

// Each platform has its own way to reboot or terminate a machine. A provider is one of those, so that repair and
// deletion need know none.
namespace lifeboat::providers {

using engine::StepProvider;
using engine::StepRequest;

class Provider : public StepProvider {
 public:
  [[nodiscard]] virtual std::string_view name() const = 0;
  // One for each of its machines that names the node. It says which steps that can take, and what "broken" means.
  [[nodiscard]] virtual std::vector<Ownership> claims_on(const Node& node) const = 0;
  virtual Task<Power> power_of(Node node) = 0;

  // Of the group whose machine that was, and without that machine. It fails only where asking again may help.
  virtual Task<Result<GroupSize>> group_size(NodeRecord replaced) = 0;
};

// The instance in a Node's providerID, through EC2 and Auto Scaling. Null for a controller that cannot call AWS.
std::unique_ptr<Provider> make_ec2_provider(const Services& services);

}  // namespace lifeboat::providers

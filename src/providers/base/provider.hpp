#pragma once

#include <string_view>
#include <vector>

#include "core/model/node.hpp"
#include "core/model/ownership.hpp"
#include "providers/base/services.hpp"

// Each platform has its own way to reboot or end a machine. A provider is one of those, so that repair and deletion
// need know none. Each call is safe to repeat, and a machine that is not found counts as done.
namespace lifeboat::providers {

class Provider : Pinned {
 public:
  virtual ~Provider() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;
  // One for each of its machines that names the node. It says which steps that can take, and what "broken" means.
  [[nodiscard]] virtual std::vector<Ownership> claims_on(const Node& node) const = 0;
  // It fails for a step that its claim does not list. With `pods_remain`, the drain has run out of time, and the
  // platform should not begin one of its own.
  virtual Task<Result<>> take_step(RepairStep step, Node node, bool pods_remain) = 0;
  virtual Task<Power> power_of(Node node) = 0;
};

}  // namespace lifeboat::providers

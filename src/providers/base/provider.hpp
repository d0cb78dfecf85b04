#pragma once

#include <string_view>
#include <vector>

#include "core/base/result.hpp"
#include "core/model/node.hpp"
#include "core/model/ownership.hpp"
#include "runtime/pinned.hpp"
#include "runtime/task.hpp"

namespace lifeboat::providers {

// Acts on the machines behind nodes. Each call is safe to repeat, and a machine that is not found counts as done.
class Provider : Pinned {
 public:
  virtual ~Provider() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;
  // One for each of its machines that names the node. It says whether that can be rebooted, and what "broken" means.
  [[nodiscard]] virtual std::vector<Ownership> claims_on(const Node& node) const = 0;

  // Ends the machine, so that whatever keeps the pool's size makes another. With `pods_remain`, the drain has run out
  // of time, and the platform should not begin one of its own.
  virtual Task<Result<>> replace(Node node, bool pods_remain) = 0;
  virtual Task<Result<>> reboot(Node node) = 0;
  virtual Task<Power> power_of(Node node) = 0;
};

}  // namespace lifeboat::providers

#pragma once

#include <optional>
#include <vector>

#include "core/model/constraints.hpp"
#include "core/model/node.hpp"
#include "runtime/non_copyable.hpp"

namespace lifeboat::engine {

// What the platforms that own machines say about draining their nodes. Only a controller has it.
class Platforms : NonCopyable {
 public:
  virtual ~Platforms() = default;

  // Some of it is still being read, with no sign of trouble.
  [[nodiscard]] virtual bool is_awaited() const = 0;
  [[nodiscard]] virtual MachineFacts facts_of(const Node& node) const = 0;
  // As in Guidance.
  [[nodiscard]] virtual std::optional<std::vector<PodRule>> pod_rules_of(const Node& node) const = 0;
};

}  // namespace lifeboat::engine

#pragma once

#include <memory>

#include "core/model/constraints.hpp"
#include "engine/node/node_context.hpp"
#include "engine/watches/drain_rule_watch.hpp"

namespace lifeboat::engine {

// Gathers one node's Constraints. It follows the Pauses only while they can matter, so a spot drain pays nothing for
// them.
class ConstraintReader : NonCopyable {
 public:
  explicit ConstraintReader(NodeContext& context) : context_(context) {}

  // `may_drain` is whether this process drains the node, or is about to.
  Constraints gather(const Node& node, bool may_drain, Time now);

 private:
  void follow(bool needs_pauses);

  NodeContext& context_;
  std::optional<Time> awaited_since_;
  std::shared_ptr<PauseWatch> pauses_;
  Listeners<Pause>::Subscription subscription_;
  std::shared_ptr<DrainRuleWatch> rules_;
  Listeners<PodRule>::Subscription rule_changes_;
};

}  // namespace lifeboat::engine

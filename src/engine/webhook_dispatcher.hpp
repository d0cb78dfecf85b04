#pragma once

#include <memory>
#include <set>
#include <string>

#include "core/stages/plan.hpp"
#include "engine/node_context.hpp"

namespace lifeboat::engine {

// Posts a webhook for the outcome of each notice. That it went out is stored on the notice afterwards, so a crash can
// repeat a webhook but not lose it.
class WebhookDispatcher : Pinned {
 public:
  explicit WebhookDispatcher(NodeContext& context) : context_(context), sent_(std::make_shared<Sent>(&context)) {}

  void note_sent(Node& node, Time now) const;
  void dispatch(const Node& stored, const Situation& situation, const Plan& plan, Time now);

 private:
  struct Sent {
    NodeContext* context;
    std::set<std::string> notices;
  };

  NodeContext& context_;
  std::set<std::string> pods_;
  std::set<std::string> dispatched_;
  std::shared_ptr<Sent> sent_;  // A delivery may outlive this.
};

}  // namespace lifeboat::engine

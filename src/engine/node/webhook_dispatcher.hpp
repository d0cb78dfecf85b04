#pragma once

#include <memory>
#include <set>
#include <string>

#include "core/stages/plan.hpp"
#include "engine/node/node_context.hpp"

namespace lifeboat::engine {

// Posts a webhook for the outcome of each notice. That it went out is stored on the notice afterwards, so a crash can
// repeat a webhook but not lose it. With EvacuatorPolicy::posts_at_most_once that is stored first, and of two replicas
// that run without an election, only the one whose write went through posts.
class WebhookDispatcher : NonCopyable {
 public:
  explicit WebhookDispatcher(NodeContext& context) : context_(context), sent_(std::make_shared<Sent>(&context)) {}

  void note_sent(Node& node, Time now) const;
  void dispatch(const Node& stored, const NodeSnapshot& snapshot, const Plan& plan, Time now);
  // For a Node that has gone, on which nothing more can be stored.
  void post_what_is_held();

 private:
  struct Sent {
    NodeContext* context;
    std::set<std::string> notices;
  };

  void note_pods(const NodeSnapshot& snapshot, const Plan& plan);
  void post(DrainResult result);
  void claim(DrainResult result);
  void post_what_is_won(const Node& stored);

  NodeContext& context_;
  std::set<std::string> pods_;
  std::set<std::string> dispatched_;
  std::shared_ptr<Sent> sent_;  // A delivery may outlive this.
  std::string claimant_;
  std::vector<DrainResult> held_;  // Until their claims are stored.
};

}  // namespace lifeboat::engine

#include "engine/pods/replacements.hpp"

#include "core/report/events.hpp"
#include "store/detachment.hpp"
#include "store/node_patch.hpp"

namespace lifeboat::engine {

Replacements::Replacements(NodeContext& context, NodePods& pods)
    : context_(context), pods_(pods), tasks_(context.services.loop, context.failure_handler()) {}

void Replacements::report(const PodPlan& plan) {
  for (const auto& [pod, why] : plan.not_replaced) {
    if (explained_.insert(pod).second) {
      context_.emit_event(not_replaced_event(pod, why));
    }
  }
  std::erase_if(explained_, [this](const std::string& pod) { return pods_.find(pod) == nullptr; });
}

void Replacements::start(const PodStep& step, Attempts& attempts) { tasks_.spawn(relabel(*step.pod, step, attempts)); }

Task<> Replacements::relabel(Pod pod, PodStep step, Attempts& attempts) {
  kube::Client& client = context_.services.client;
  const bool detaches = step.method == Method::Detach;
  const auto reply = co_await (detaches ? client.call(store::detach(pod, step.ready_to_keep, client.now()))
                                        : store::reattach(client, pod, store::Trace::Keep));
  if (reply) {
    attempts.finish(Outcome::Accepted, "", client.now());
    pods_.update_from_response(JsonView(*reply));
    context_.emit_event(detaches ? detached_event(pod) : reattached_event(pod, step.why));
  } else {
    attempts.finish(reply.error().is_refusal() ? Outcome::Refused : Outcome::Undecided, reply.error().text(),
                    client.now());
  }
  context_.wake();
}

}  // namespace lifeboat::engine

#include "engine/pods/replacements.hpp"

#include "core/report/events.hpp"
#include "store/detachment.hpp"
#include "store/node_patch.hpp"

namespace lifeboat::engine {

Task<kube::ApiResult<json::value>> send_relabel(kube::Client& client, Pod pod, const PodStep& step) {
  return step.method == Method::Detach ? client.call(store::detach(pod, step.ready_to_keep, client.now()))
                                       : store::reattach(client, std::move(pod), store::Trace::Keep);
}

KubeEvent relabel_event(const Pod& pod, const PodStep& step) {
  return step.method == Method::Detach ? detached_event(pod) : reattached_event(pod, step.why);
}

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
  const auto reply = co_await send_relabel(client, pod, step);
  if (reply) {
    attempts.finish(Outcome::Accepted, "", client.now());
    pods_.update_from_response(JsonView(*reply));
    context_.emit_event(relabel_event(pod, step));
  } else {
    attempts.finish(reply.error().is_refusal() ? Outcome::Refused : Outcome::Undecided, reply.error().text(),
                    client.now());
  }
  context_.wake();
}

}  // namespace lifeboat::engine

#include "engine/pods/replacements.hpp"

#include "core/report/events.hpp"
#include "store/detachment.hpp"
#include "store/node_patch.hpp"

namespace lifeboat::engine {

Replacements::Replacements(NodeContext& context, NodePods& pods)
    : context_(context), pods_(pods), tasks_(context.services.loop, context.failure_handler()) {}

void Replacements::describe(PodSnapshot& workload) const {
  const kube::Cache<Node>& nodes = context_.services.nodes;
  const Node* own = nodes.find(context_.node_name);
  workload.node_is_marked = own != nullptr && own->unschedulable && own->is_being_drained();
  for (const auto& [name, evacuated] : other_nodes_) {
    if (evacuated) {
      workload.evacuated[name] = *evacuated;
    }
  }
  for (const auto& [key, watch] : deployments_) {
    auto view = watch.view->view();
    if (!view) {
      continue;
    }
    for (const Pod* replica : view->replicas) {
      if (const Node* node = nodes.find(replica->node_name)) {
        workload.evacuated[node->name] = node->is_being_drained();
      }
    }
    workload.deployments.emplace(key, std::move(*view));
  }
}

void Replacements::follow(const PodPlan& plan) {
  for (const std::string& key : plan.deployments) {
    if (Watch& watch = deployments_[key]; !watch.view) {
      watch.view = context_.services.caches.deployment(key);
      watch.subscription = watch.view->subscribe([this](const Pod*) { context_.wake(); });
      context_.wake();
    }
  }
  for (const std::string& name : plan.other_nodes) {
    if (other_nodes_.try_emplace(name).second) {
      tasks_.spawn(look_up(name));
    }
  }
  for (const auto& [pod, why] : plan.not_replaced) {
    if (explained_.insert(pod).second) {
      context_.emit_event(not_replaced_event(pod, why));
    }
  }
  std::erase_if(explained_, [this](const std::string& pod) { return pods_.find(pod) == nullptr; });
  std::erase_if(deployments_, [this](const auto& entry) {
    return std::ranges::none_of(pods_.all(),
                                [&](const Pod* pod) { return !pod->deletion && replica_set_key(*pod) == entry.first; });
  });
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

// A node that cannot be read counts as leaving: a needless replacement costs less than an outage.
Task<> Replacements::look_up(std::string node_name) {
  const auto node = co_await context_.services.client.call(store::get_node(node_name));
  other_nodes_[node_name] = !node || store::decode_node(JsonView(*node)).is_being_drained();
  context_.wake();
}

}  // namespace lifeboat::engine

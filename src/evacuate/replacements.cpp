#include "evacuate/replacements.hpp"

#include "kube/detachment.hpp"
#include "kube/node_patch.hpp"

namespace lifeboat::evacuate {

Replacements::Replacements(Site& site, kube::Cache<Pod>& pods) : site_(site), pods_(pods), tasks_(site.services.loop) {}

void Replacements::describe(Workload& workload) const {
  const kube::Cache<Node>& nodes = site_.services.nodes;
  const Node* own = nodes.find(site_.node_name);
  workload.node_is_marked = own != nullptr && own->unschedulable && own->is_being_drained();
  for (const auto& [name, evacuated] : other_nodes_) {
    if (evacuated) {
      workload.evacuated[name] = *evacuated;
    }
  }
  for (const auto& [key, watch] : families_) {
    auto family = watch.family->family();
    if (!family) {
      continue;
    }
    for (const Pod* replica : family->replicas) {
      if (const Node* node = nodes.find(replica->node_name)) {
        workload.evacuated[node->name] = node->is_being_drained();
      }
    }
    workload.families.emplace(key, std::move(*family));
  }
}

void Replacements::follow(const PodPlan& plan) {
  for (const std::string& key : plan.families) {
    if (Watch& watch = families_[key]; !watch.family) {
      watch.family = site_.services.caches.family(key);
      watch.subscription = watch.family->subscribe([this](const Pod*) { site_.wake(); });
      site_.wake();
    }
  }
  for (const std::string& name : plan.other_nodes) {
    if (other_nodes_.try_emplace(name).second) {
      tasks_.spawn(look_up(name));
    }
  }
  for (const auto& [pod, why] : plan.not_replaced) {
    if (explained_.insert(pod).second) {
      site_.announce(announce_not_replaced(pod, why));
    }
  }
  std::erase_if(explained_, [this](const std::string& pod) { return pods_.find(pod) == nullptr; });
  std::erase_if(families_, [this](const auto& entry) {
    return std::ranges::none_of(pods_.items(), [&](const auto& item) {
      return !item.second.deletion && family_key(item.second) == entry.first;
    });
  });
}

void Replacements::start(const PodStep& step, Attempts& attempts) { tasks_.spawn(relabel(*step.pod, step, attempts)); }

Task<> Replacements::relabel(Pod pod, PodStep step, Attempts& attempts) {
  kube::Client& client = site_.services.client;
  const bool detaches = step.method == Method::Detach;
  const auto reply = co_await (detaches ? client.call(kube::detach(pod, step.ready_to_keep, client.now()))
                                        : kube::reattach(client, pod, kube::Trace::Keep));
  if (reply) {
    attempts.finish(Outcome::Accepted, "", client.now());
    pods_.absorb(JsonView(*reply));
    site_.announce(detaches ? announce_detached(pod) : announce_reattached(pod, step.why));
  } else {
    attempts.finish(reply.error().is_refusal() ? Outcome::Refused : Outcome::Undecided, reply.error().text(),
                    client.now());
  }
  site_.wake();
}

// A node that cannot be read counts as leaving: a needless replacement costs less than an outage.
Task<> Replacements::look_up(std::string node_name) {
  const auto node = co_await site_.services.client.call(kube::get_node(node_name));
  other_nodes_[node_name] = !node || kube::decode_node(JsonView(*node)).is_being_drained();
  site_.wake();
}

}  // namespace lifeboat::evacuate

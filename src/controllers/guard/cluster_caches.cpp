#include "controllers/guard/cluster_caches.hpp"

#include "core/pods/rule_matching.hpp"
#include "providers/machine_api/platform.hpp"
#include "store/objects.hpp"

namespace lifeboat::guard {
namespace {

constexpr Duration time_for_watch = 5s;

template <class T>
std::vector<const T*> in_namespace(const kube::Cache<T>& cache, const std::string& namespace_name) {
  const std::string prefix = namespace_name + "/";
  std::vector<const T*> found;
  for (auto each = cache.items().lower_bound(prefix); each != cache.items().end() && each->first.starts_with(prefix);
       ++each) {
    found.push_back(&each->second);
  }
  return found;
}

}  // namespace

ClusterCaches::ClusterCaches(kube::Client& of_client, kube::Cache<Node>& of_nodes, const Log& log,
                             GuardPolicy of_policy)
    : client(of_client),
      nodes(of_nodes),
      policy(of_policy),
      // A drain of ours keeps its own history, and a storm would push the others' departures out.
      pods(client, log,
           [this](const std::string& name) {
             const Node* node = nodes.find(name);
             return node != nullptr && (node->external_drain || !node->is_being_drained());
           }),
      budgets_(client, log,
               {.what = "the disruption budgets", .path = kube::path_of("policy/v1", "", "poddisruptionbudgets")},
               store::decode_budget),
      sources_(client, log),
      services_(sources_.services("")),
      rules_(client, log, false),
      node_claims_(client, log.at_debug_level(),
                   {.what = "the NodeClaims",
                    .resource = providers::karpenter().related(providers::karpenter().resource),
                    .poll_interval = 1min,
                    .may_be_forbidden = true},
                   decode_node_claim),
      other_owners_(
          client.loop(), [this](WorkloadId id) { return sources_.owner_reader().read(std::move(id)); },
          [this] { lookup_done.notify(nullptr); }),
      claims_(client.loop(), std::bind_front(&ClusterCaches::read_claim, this),
              [this] { lookup_done.notify(nullptr); }),
      autoscaler_(
          client.loop(), [this](std::monostate) { return look_for_autoscaler(); },
          [this] { lookup_done.notify(nullptr); }) {
  for (const store::WorkloadKind& each : store::workload_kinds()) {
    owners_.try_emplace(each.kind, client, log,
                        kube::Query{.what = fmt::format("the {}s", each.kind),
                                    .path = kube::path_of(each.api_version, "", each.plural),
                                    .poll_interval = 1min},
                        each.decode);
  }
}

ClusterCaches::NodeClaim ClusterCaches::decode_node_claim(JsonView object) {
  providers::Machine claim = providers::karpenter().decode(object);
  return kube::with_metadata(
      object, NodeClaim{.node_name = std::move(claim.node_name), .termination_time = claim.termination_time});
}

Task<kube::ApiResult<ClusterCaches::Claim>> ClusterCaches::read_claim(std::string path) {
  const auto claim = co_await client.call({.path = std::move(path)});
  if (claim || claim.error().code == 404) {
    co_return Claim{.is_exclusive = claim && store::is_exclusive_claim(JsonView(*claim))};
  }
  co_return claim.error().is_refusal() ? kube::ApiResult<Claim>({.refusal = excerpt(claim.error().text())})
                                       : std::unexpected(claim.error());
}

Task<kube::ApiResult<bool>> ClusterCaches::look_for_autoscaler() {
  co_return co_await store::has_cluster_autoscaler(client);
}

std::string ClusterCaches::read_error() const {
  std::string error = nodes.read_error();
  set_if_empty(error, pods.read_error());
  set_if_empty(error, budgets_.read_error());
  std::ranges::for_each(owners_, [&](const auto& entry) { set_if_empty(error, entry.second.read_error()); });
  return error;
}

std::string ClusterCaches::why_unusable() const {
  const bool is_ready = nodes.is_ready() && pods.is_ready() && budgets_.is_ready() && !rules_.is_loading() &&
                        (services_->is_ready() || !services_->is_awaited()) &&
                        std::ranges::all_of(owners_, [](const auto& entry) { return entry.second.is_ready(); });
  const std::string error = read_error();
  return error.empty() && !is_ready ? "the pods and their workloads have yet to be read" : error;
}

WorkloadView ClusterCaches::view_of(const WorkloadId& id) {
  WorkloadView view{.known = WorkloadDetail::Replicas, .replicas = pods.of_workload(id)};
  if (store::find_workload_kind(id) != nullptr) {
    view.owner = owners_.at(id.kind).find(id.namespace_name + "/" + id.name);
    view.is_gone = view.owner == nullptr;
  } else if (const store::OwnerLookup* found = other_owners_.get(id)) {
    view.owner = found->owner ? &*found->owner : nullptr;
    view.is_gone = found->is_gone;
    view.refusal = found->refusal;
  } else {
    view.known = WorkloadDetail::None;
  }
  const Instant now = client.loop().now();
  for (const Pod* each : view.replicas) {
    if (each->is_living() && now < value_at(let_through_, each->uid, Instant::min())) {
      view.evicting.insert(each->uid);
    }
  }
  return view;
}

void ClusterCaches::add_dependencies(WorkloadView& view, const Pod& pod) {
  view.dependency_refusal = services_->is_ready() ? "" : "Lifeboat cannot list the Services that select it";
  for (const auto* each : in_namespace(*services_, pod.namespace_name)) {
    if (!each->service.selector.empty()) {
      view.services.push_back(each->service);
    }
  }
  view.known = WorkloadDetail::Dependencies;
  for (const std::string& name : pod.claims) {
    const Claim* claim = claims_.get(kube::path_of("v1", pod.namespace_name, "persistentvolumeclaims", name));
    if (claim == nullptr) {
      view.known = WorkloadDetail::Replicas;
    } else if (claim->is_exclusive) {
      view.exclusive_claims.insert(name);
    } else {
      set_if_empty(view.dependency_refusal, claim->refusal);
    }
  }
}

std::optional<Time> ClusterCaches::termination_time_of(const Node& node) const {
  if (!node.has_karpenters_finalizer) {
    return std::nullopt;
  }
  const auto* claim = find_pointer(node_claims_.items(), [&](const auto& entry) {
    return entry.second.termination_time && entry.second.node_name == node.name;
  });
  return claim != nullptr ? claim->second.termination_time : std::nullopt;
}

GuardVerdict ClusterCaches::judge(const Pod& pod, const Node& node, const ExternalDrain* drain, RequeueClock& clock) {
  const auto id = workload_id_of(pod);
  WorkloadView view = id ? view_of(*id) : WorkloadView{};
  if (!deployment_name_of(pod).empty()) {
    add_dependencies(view, pod);
  }
  const bool* has_autoscaler = autoscaler_.get({});
  return judge_eviction({.pod = pod,
                         .node = node,
                         .drain = drain,
                         .view = view,
                         .budgets = in_namespace(budgets_, pod.namespace_name),
                         .rules = narrow_rules(list_of(rules_.rules()).value_or(PodRuleList{}), {&pod}),
                         .find_node = [this](const std::string& name) { return nodes.find(name); },
                         .has_autoscaler = has_autoscaler != nullptr ? std::optional(*has_autoscaler) : std::nullopt,
                         .termination_time = termination_time_of(node)},
                        policy, clock);
}

void ClusterCaches::note_let_through(const Pod& pod) {
  const Instant now = client.loop().now();
  if (now >= next_pruning_) {
    std::erase_if(let_through_, [now](const auto& entry) { return entry.second <= now; });
    next_pruning_ = now + time_for_watch;
  }
  let_through_[pod.uid] = now + time_for_watch;
}

}  // namespace lifeboat::guard

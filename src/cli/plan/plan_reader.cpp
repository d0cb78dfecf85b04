#include <algorithm>

#include "cli/plan/plan_view.hpp"
#include "kube/paging.hpp"
#include "runtime/parallel.hpp"
#include "store/custom_resources.hpp"
#include "store/needs.hpp"
#include "store/objects.hpp"
#include "store/placeholder.hpp"
#include "store/workloads.hpp"

namespace lifeboat::cli {
namespace {

// Up to this many are read one by one, and not the whole cluster.
constexpr std::size_t few_namespaces = 10;
// Beyond this the server's cache is asked, which is twice as fast as its store, and may be a moment behind.
constexpr std::size_t few_nodes = 100;

// For a list whose refusal the caller reports.
constexpr std::string_view silently = "-";

std::string name_of(JsonView object) { return object["metadata"]["name"].text(); }

class SnapshotReader : NonCopyable {
 public:
  SnapshotReader(Context& context, ClusterSnapshot& cluster, std::set<std::string>& gaps)
      : context_(context), cluster_(cluster), gaps_(gaps) {}

  Task<Result<>> read(const PlanScope& scope, std::vector<Node>& nodes) {
    co_await read_nodes_and_pods(nodes.empty() ? scope.namespace_name : "");
    if (nodes.empty() && outcome_) {
      outcome_ = choose_nodes(scope, nodes);
    }
    std::vector<const Pod*> leaving;
    for (const Node& node : nodes) {
      append(leaving, cluster_.pods_on(node.name));
    }
    co_await read_workloads(leaving);
    if (std::ranges::any_of(leaving, [](const Pod* pod) { return !pod->claims.empty(); })) {
      co_await read_volumes();
    }
    co_await read_rules();
    cluster_.complete_needs();
    co_return outcome_;
  }

 private:
  using Take = std::function<void(JsonView)>;

  // With no `unjudged` it is essential. Returns whether it was read. After a failure, nothing more is asked.
  Task<bool> list(std::string api, std::string resource, std::string unjudged, Take take,
                  std::set<std::string> spaces = {}) {
    if (spaces.empty() || spaces.size() > few_namespaces) {
      spaces = {""};
    }
    for (const std::string& space : spaces) {
      if (!outcome_) {
        co_return false;
      }
      const auto listed = co_await kube::list_objects(
          context_.client,
          {.path = kube::path_of(api, space, resource), .start_from_cache = cluster_.hosts.size() > few_nodes}, take,
          2000);
      if (!listed && !unjudged.empty() && listed.error().code == 403) {
        if (unjudged != silently) {
          gaps_.insert(fmt::format("{}: you may not list {}", unjudged, resource));
        }
        co_return false;
      }
      if (!listed && (unjudged.empty() || listed.error().code != 404)) {
        outcome_ = fail("listing {}: {}", resource, listed.error().text());
      }
    }
    co_return outcome_.has_value();
  }

  ClusterSnapshot::Space& space_of(JsonView object) { return cluster_.space(object["metadata"]["namespace"].text()); }

  // With `own_namespace`, the right to that namespace's pods is enough.
  Task<> read_nodes_and_pods(std::string own_namespace) {
    const std::string if_refused(own_namespace.empty() ? "" : silently);
    const auto take_pod = [this](JsonView object) {
      if (!object["metadata"]["labels"][store::placeholder_label].exists()) {  // Those give way.
        PodNeeds needs = store::decode_needs(object);
        needs_namespaces_ = needs_namespaces_ || needs.selects_namespaces();
        cluster_.add(store::decode_pod(object), std::move(needs));
      }
    };
    const bool has_nodes = co_await list("v1", "nodes", if_refused, [this](JsonView node) {
      cluster_.hosts.push_back({store::decode_node(node), store::decode_resources(node["status"]["allocatable"])});
    });
    if ((has_nodes && co_await list("v1", "pods", if_refused, take_pod)) || !outcome_) {
      co_return;
    }
    cluster_.unread_nodes = "you may not list the nodes and all of their pods";
    only_namespace_ = {own_namespace};
    co_await list("v1", "pods", "", take_pod, only_namespace_);
    std::set<std::string> names;
    for (const Pod& pod : has_nodes ? std::deque<Pod>{} : cluster_.pods()) {
      if (!pod.node_name.empty() && names.insert(pod.node_name).second) {
        cluster_.hosts.push_back({{.name = pod.node_name, .readiness = Readiness::Ready}, {}});
      }
    }
  }

  Result<> choose_nodes(const PlanScope& scope, std::vector<Node>& nodes) {
    std::set<std::string> names;
    std::set<std::string> missing(scope.workloads.begin(), scope.workloads.end());
    for (const Pod& pod : cluster_.pods()) {
      if (pod.is_living() && !pod.node_name.empty() && scope.includes(pod) &&
          (!pod.from_daemon_set || !missing.empty())) {
        names.insert(pod.node_name);
        missing.erase(workload_of(pod));
      }
    }
    for (const Host& host : cluster_.hosts) {
      if (names.contains(host.node.name)) {
        nodes.push_back(host.node);
      }
    }
    if (!missing.empty() || nodes.empty()) {
      return fail("no pod{} in namespace {} is on a node", missing.empty() ? "" : " of " + *missing.begin(),
                  scope.namespace_name);
    }
    return {};
  }

  Task<> read_owner(const std::vector<WorkloadId>& ids, std::size_t index) {
    const WorkloadId& id = ids[index];
    auto found = co_await owner_reader_.read(id);
    if (!found) {
      outcome_ = fail("reading {}: {}", id.text(), found.error().text());
    } else if (found->owner) {
      cluster_.space(id.namespace_name).workloads[id.short_text()] = std::move(*found->owner);
    } else if (!found->refusal.empty()) {
      gaps_.insert(fmt::format("how many pods a {} can spare: you may not read its scale", id.kind));
    }
  }

  Task<> read_owners(const std::vector<const Pod*>& leaving) {
    std::map<const store::WorkloadKind*, std::set<std::string>> spaces;
    std::set<WorkloadId> others;
    for (const Pod* pod : leaving) {
      if (const auto id = pod->finished ? std::nullopt : workload_id_of(*pod)) {
        const store::WorkloadKind* kind = store::find_workload_kind(*id);
        kind != nullptr ? void(spaces[kind].insert(id->namespace_name)) : void(others.insert(*id));
      }
    }
    for (const auto& entry : spaces) {
      const store::WorkloadKind& kind = *entry.first;
      const auto take = [&](JsonView object) {
        space_of(object).workloads[to_lower(kind.kind) + "/" + name_of(object)] = kind.decode(object);
      };
      const std::string unjudged =
          kind.kind == "Job" ? "whether Jobs would fail" : fmt::format("how the {}s are protected", kind.kind);
      if (!co_await list(std::string(kind.api_version), std::string(kind.plural), unjudged, take, entry.second)) {
        cluster_.unread_kinds[std::string(kind.kind)] = fmt::format("you may not list {}", kind.plural);
      }
    }
    const std::vector<WorkloadId> ids(others.begin(), others.end());
    co_await for_each_index(context_.client.loop(), ids.size(),
                            std::bind_front(&SnapshotReader::read_owner, this, std::cref(ids)));
  }

  Task<> read_workloads(std::vector<const Pod*> leaving) {
    std::set<std::string> spaces;
    std::ranges::for_each(leaving, [&](const Pod* pod) { spaces.insert(pod->namespace_name); });
    if (spaces.empty()) {
      co_return;
    }
    co_await list(
        "policy/v1", "poddisruptionbudgets", "",
        [this](JsonView budget) { space_of(budget).budgets.push_back(store::decode_budget(budget)); }, spaces);
    const std::string unjudged = "which pods can be replaced first";
    co_await read_owners(leaving);
    co_await list(
        "v1", "resourcequotas", "whether quotas have room for replacements",
        [this](JsonView quota) {
          if (quota["spec"]["scopes"].exists() || quota["spec"]["scopeSelector"].exists()) {
            scoped_quotas_.insert(quota["metadata"]["namespace"].text());
          } else {
            space_of(quota).quota_room.push_back(store::decode_quota_room(quota));
          }
        },
        spaces);
    for (const Pod* pod : scoped_quotas_.empty() ? std::vector<const Pod*>{} : leaving) {
      if (scoped_quotas_.contains(pod->namespace_name) && cluster_.replicas_of(*pod).size() == 1 &&
          !deployment_name_of(*pod).empty()) {
        gaps_.insert(
            fmt::format("whether the quotas of {} have room for a replacement: one has scopes", pod->namespace_name));
      }
    }
    const bool has_services = co_await list(
        "v1", "services", unjudged,
        [this](JsonView object) {
          if (Service service = store::decode_service(object); service.selector.contains(hash_label)) {
            space_of(object).services.push_back(std::move(service));
          }
        },
        spaces);
    // The claims of pods that stay count against their nodes' limits too.
    const bool has_claims = co_await list(
        "v1", "persistentvolumeclaims", unjudged,
        [this](JsonView claim) {
          space_of(claim).bound_claims[name_of(claim)] = claim["spec"]["volumeName"].text();
          if (store::is_exclusive_claim(claim)) {
            space_of(claim).exclusive_claims.insert(name_of(claim));
          }
        },
        only_namespace_);
    if (!has_services || !has_claims) {
      cluster_.unread_dependencies = "you may not list Services and claims";
    }
  }

  Task<> read_volumes() {
    co_await list("v1", "persistentvolumes", "where volumes can go",
                  [this](JsonView volume) { cluster_.volumes[name_of(volume)] = store::decode_volume(volume); });
    std::map<std::string, Resources> limits;
    co_await list("storage.k8s.io/v1", "csinodes", "how many volumes a node takes", [&](JsonView node) {
      for (const JsonView driver : node["spec"]["drivers"].items()) {
        if (const auto count = driver["allocatable"]["count"].integer()) {
          limits[name_of(node)][std::string(volumes_prefix) + driver["name"].text()] = *count;
        }
      }
    });
    for (Host& host : cluster_.hosts) {
      host.allocatable.merge(limits[host.node.name]);
    }
  }

  Task<> read_rules() {
    std::vector<PodRule> rules;
    const bool has_rules =
        co_await list("lifeboat.sh/v1alpha1", "drainrules", "what DrainRules say",
                      [&](JsonView object) { rules.push_back(store::decode_drain_rule(object).rule); });
    if (needs_namespaces_ || std::ranges::any_of(rules, &PodRule::needs_namespace_labels)) {
      co_await list("v1", "namespaces", "what selects namespaces by their labels", [this](JsonView space) {
        store::add_labels(cluster_.namespaces[name_of(space)], space["metadata"]["labels"]);
      });
    }
    if (has_rules) {
      std::ranges::transform(rules, std::back_inserter(cluster_.drain_rules.emplace()),
                             [this](const PodRule& rule) { return with_namespace_names(rule, cluster_.namespaces); });
    }
  }

  Context& context_;
  ClusterSnapshot& cluster_;
  std::set<std::string>& gaps_;
  store::OwnerReader owner_reader_{context_.client};
  bool needs_namespaces_ = false;
  std::set<std::string> only_namespace_;  // If the caller may see no other.
  std::set<std::string> scoped_quotas_;   // Their namespaces.
  Result<> outcome_;
};

}  // namespace

Task<Result<>> read_snapshot(Context& context, const PlanScope& scope, std::vector<Node>& nodes,
                             ClusterSnapshot& cluster, std::set<std::string>& gaps) {
  SnapshotReader reader(context, cluster, gaps);
  co_return co_await reader.read(scope, nodes);
}

}  // namespace lifeboat::cli

#include <algorithm>

#include "cli/plan/plan_view.hpp"
#include "kube/paging.hpp"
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

std::string name_of(JsonView object) { return object["metadata"]["name"].text(); }

class SnapshotReader : NonCopyable {
 public:
  SnapshotReader(Context& context, ClusterSnapshot& cluster, std::set<std::string>& gaps)
      : context_(context), cluster_(cluster), gaps_(gaps) {}

  Task<Result<>> read(const std::vector<Node>& nodes) {
    co_await read_nodes_and_pods();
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
        gaps_.insert(fmt::format("{}: you may not list {}", unjudged, resource));
        co_return false;
      }
      if (!listed && (unjudged.empty() || listed.error().code != 404)) {
        outcome_ = fail("listing {}: {}", resource, listed.error().text());
      }
    }
    co_return outcome_.has_value();
  }

  ClusterSnapshot::Space& space_of(JsonView object) { return cluster_.space(object["metadata"]["namespace"].text()); }

  Task<> read_nodes_and_pods() {
    co_await list("v1", "nodes", "", [this](JsonView node) {
      cluster_.hosts.push_back({store::decode_node(node), store::decode_resources(node["status"]["allocatable"])});
    });
    co_await list("v1", "pods", "", [this](JsonView object) {
      if (!object["metadata"]["labels"][store::placeholder_label].exists()) {  // Those give way.
        PodNeeds needs = store::decode_needs(object);
        needs_namespaces_ = needs_namespaces_ || needs.selects_namespaces();
        cluster_.add(store::decode_pod(object), std::move(needs));
      }
    });
  }

  Task<> read_workloads(std::vector<const Pod*> leaving) {
    std::set<std::string> spaces;
    std::set<std::string> with_jobs;
    for (const Pod* pod : leaving) {
      spaces.insert(pod->namespace_name);
      if (pod->owner_kind == "Job" && !pod->finished) {
        with_jobs.insert(pod->namespace_name);
      }
    }
    if (spaces.empty()) {
      co_return;
    }
    co_await list(
        "policy/v1", "poddisruptionbudgets", "",
        [this](JsonView budget) { space_of(budget).budgets.push_back(store::decode_budget(budget)); }, spaces);
    const std::string unjudged = "which pods can be replaced first";
    const bool has_deployments = co_await list(
        "apps/v1", "deployments", unjudged,
        [this](JsonView object) { space_of(object).deployments[name_of(object)] = store::decode_deployment(object); },
        spaces);
    const bool has_services = co_await list(
        "v1", "services", unjudged,
        [this](JsonView object) {
          if (Service service = store::decode_service(object); service.selector.contains(hash_label)) {
            space_of(object).services.push_back(std::move(service));
          }
        },
        spaces);
    // The claims of pods that stay count against their nodes' limits too.
    const bool has_claims = co_await list("v1", "persistentvolumeclaims", unjudged, [this](JsonView claim) {
      space_of(claim).bound_claims[name_of(claim)] = claim["spec"]["volumeName"].text();
      if (store::is_exclusive_claim(claim)) {
        space_of(claim).exclusive_claims.insert(name_of(claim));
      }
    });
    if (!has_deployments || !has_services || !has_claims) {
      cluster_.unreadable = "you may not list Deployments, Services and claims";
    }
    if (!with_jobs.empty()) {
      co_await list(
          "batch/v1", "jobs", "whether Jobs would fail",
          [this](JsonView job) { space_of(job).jobs[name_of(job)] = store::decode_job_limits(job); }, with_jobs);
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
  bool needs_namespaces_ = false;
  Result<> outcome_;
};

}  // namespace

Task<Result<>> read_snapshot(Context& context, const std::vector<Node>& nodes, ClusterSnapshot& cluster,
                             std::set<std::string>& gaps) {
  SnapshotReader reader(context, cluster, gaps);
  co_return co_await reader.read(nodes);
}

}  // namespace lifeboat::cli

#include <algorithm>
#include <map>

#include "core/base/find.hpp"
#include "engine/watches/namespace_rules.hpp"
#include "kube/discovered_cache.hpp"
#include "providers/machine_api/guard.hpp"
#include "providers/machine_api/platform.hpp"
#include "store/objects.hpp"

namespace lifeboat::providers {
namespace {

struct Cluster {
  std::string name;
  std::string resource_version;
  LabelSet labels;
  bool is_paused = false;
};

Cluster decode_cluster(JsonView object) {
  return kube::with_metadata(
      object, Cluster{.labels = store::labels_of(object), .is_paused = object["spec"]["paused"].is_true()});
}

struct MachineDrainRule {
  struct Machines {
    std::vector<Requirement> selector;
    std::vector<Requirement> cluster_selector;
  };

  std::string namespace_name;
  std::string name;
  std::string resource_version;
  std::vector<Machines> machines;  // Any of them. None means all.
  std::vector<PodRule> pods;

  [[nodiscard]] bool is_for(const Machine& machine, const LabelSet& cluster_labels) const {
    return namespace_name == machine.namespace_name &&
           (machines.empty() || std::ranges::any_of(machines, [&](const Machines& each) {
              return machine.labels.match(each.selector) && cluster_labels.match(each.cluster_selector);
            }));
  }
};

// A behaviour of some later Cluster API is taken as the one that destroys nothing.
Behavior behavior_named(const std::string& name) {
  if (name == "Drain") {
    return Behavior::Evict;
  }
  return name == "Skip" ? Behavior::Skip : Behavior::Wait;
}

MachineDrainRule decode_drain_rule(JsonView object) {
  const JsonView spec = object["spec"];
  MachineDrainRule rule = kube::with_metadata(object, MachineDrainRule{});
  for (const JsonView each : spec["machines"].items()) {
    rule.machines.push_back({.selector = store::decode_selector(each["selector"]),
                             .cluster_selector = store::decode_selector(each["clusterSelector"])});
  }
  std::vector<JsonView> pods = spec["pods"].items();
  pods.resize(std::max(pods.size(), 1UZ));  // With no entry, it is for all.
  for (const JsonView each : pods) {
    rule.pods.push_back({.origin = "MachineDrainRule " + rule.name,
                         .pods = store::decode_selector(each["selector"]),
                         .namespaces = store::decode_selector(each["namespaceSelector"]),
                         .behavior = behavior_named(spec["drain"]["behavior"].text()),
                         .order = spec["drain"]["order"].integer().value_or(0)});
  }
  return rule;
}

kube::DiscoveredQuery query_of(std::string what, std::string_view resource, const Scope& scope) {
  return {.what = std::move(what), .resource = cluster_api().related(resource), .namespace_name = scope.namespace_name};
}

class ClusterGuard final : public Guard {
 public:
  ClusterGuard(const Services& services, const Needs& needs)
      : on_change_(needs.on_change),
        namespaces_(services.client, services.log, [this] { note_change(); }),
        clusters_(services.machine_client, services.log, query_of("the Clusters", "clusters", services.scope),
                  decode_cluster),
        rules_(services.machine_client, services.log,
               query_of("the MachineDrainRules", "machinedrainrules", services.scope), decode_drain_rule),
        cluster_changes_(clusters_.subscribe([this](const Cluster* changed) { on_cluster_change(changed); })),
        rule_changes_(rules_.subscribe([this](const MachineDrainRule* changed) {
          if (changed != nullptr) {
            std::ranges::for_each(changed->pods, [this](const PodRule& each) { namespaces_.prepare_for(each); });
          }
          note_change();
        })) {}

  [[nodiscard]] bool is_awaited() const override {
    return clusters_.is_awaited() || rules_.is_awaited() || namespaces_.is_awaited();
  }

  void rediscover() override {
    clusters_.rediscover();
    rules_.rediscover();
  }

  [[nodiscard]] std::optional<Hold> hold_on_repair(const Node& /*node*/, const Machine* machine) const override {
    MachineFacts facts;
    if (machine != nullptr) {
      add_facts(*machine, facts);
    }
    return facts.pause ? facts.pause : facts.unread;
  }

  void add_facts(const Machine& machine, MachineFacts& facts) const override {
    if (!is_its_kind(machine)) {
      return;
    }
    if (const Cluster* cluster = clusters_.find(machine.cluster_key()); cluster != nullptr && cluster->is_paused) {
      facts.pause = Hold{HoldReason::Paused, fmt::format("Cluster {} is paused", machine.cluster_key())};
    }
    for (const std::string& read_error : {clusters_.read_error(), rules_.read_error(), namespaces_.read_error()}) {
      set_if_empty(facts.unread, hold_if_unreadable(read_error));
    }
  }

  bool add_pod_rules(const Machine& machine, PodRuleList& rules) const override {
    if (!is_its_kind(machine)) {
      return true;
    }
    if (!rules_.has_synced() || rules_.is_forbidden() || !clusters_.has_synced()) {
      return false;
    }
    const Cluster* cluster = clusters_.find(machine.cluster_key());
    for (const auto& [key, rule] : rules_.items()) {
      if (!rule.is_for(machine, cluster != nullptr ? cluster->labels : LabelSet{})) {
        continue;
      }
      for (const std::optional<PodRule>& each : resolved(key, rule)) {
        if (!each) {
          return false;
        }
        rules.push_back(&*each);
      }
    }
    return true;
  }

 private:
  static bool is_its_kind(const Machine& machine) { return machine.api_version.starts_with(cluster_api().group); }

  // Every plan of every drain asks, and resolving one is a pass over all Namespaces.
  const std::vector<std::optional<PodRule>>& resolved(const std::string& key, const MachineDrainRule& rule) const {
    auto& known = resolved_[key];
    for (std::size_t index = known.size(); index < rule.pods.size(); ++index) {
      known.push_back(namespaces_.resolve(rule.pods[index]));
    }
    return known;
  }

  void note_change() {
    resolved_.clear();
    on_change_();
  }

  // A Cluster's status changes all the time, and each change that is passed on is a look at every Machine.
  void on_cluster_change(const Cluster* changed) {
    if (changed != nullptr && !clusters_.is_ready()) {
      return;
    }
    std::size_t hash = clusters_.items().size();
    for (const auto& [key, cluster] : clusters_.items()) {
      hash += (std::hash<std::string>()(key) ^ cluster.labels.hash()) * (cluster.is_paused ? 3 : 1);
    }
    if (std::exchange(clusters_hash_, hash) != hash || changed == nullptr) {
      on_change_();
    }
  }

  std::function<void()> on_change_;
  mutable std::map<std::string, std::vector<std::optional<PodRule>>> resolved_;
  std::size_t clusters_hash_ = 0;
  engine::NamespaceRules namespaces_;
  kube::DiscoveredCache<Cluster> clusters_;
  kube::DiscoveredCache<MachineDrainRule> rules_;
  Listeners<Cluster>::Subscription cluster_changes_;
  Listeners<MachineDrainRule>::Subscription rule_changes_;
};

}  // namespace

std::unique_ptr<Guard> make_cluster_guard(const Services& services, const Guard::Needs& needs) {
  return needs.follows_its_machines ? std::make_unique<ClusterGuard>(services, needs) : nullptr;
}

}  // namespace lifeboat::providers

#include "core/fit/scheduler.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lifeboat {
namespace {

// In the order of Misfit, each after a number of nodes.
constexpr auto fit_failure_text = std::to_array<std::string_view>(
    {"fit", "cordoned", "not Ready", "with a taint that it does not tolerate", "outside its node selector or affinity",
     "out of its volume's reach", "with its host port taken", "short of", "ruled out by its topology spread",
     "ruled out by pod affinity", "ruled out by pod anti-affinity"});

bool tolerates(const std::vector<Toleration>& tolerations, const Taint& taint) {
  return taint.effect == "PreferNoSchedule" || std::ranges::any_of(tolerations, [&](const Toleration& each) {
           return (each.key.empty() || each.key == taint.key) && (!each.value || each.value == taint.value) &&
                  (each.effect.empty() || each.effect == taint.effect);
         });
}

bool selects(const std::vector<NodeTerms>& all_of, const LabelSet& labels) {
  return std::ranges::all_of(all_of, [&](const NodeTerms& terms) {
    return std::ranges::any_of(terms, [&](const auto& term) { return labels.match(term); });
  });
}

}  // namespace

Scheduler::Scheduler(const std::vector<Host>& hosts, const std::vector<ScheduledPod>& tenants,
                     const NamespaceLabels& namespaces)
    : hosts_(&hosts), states_(hosts.size()), neighbours_(labels_, namespaces) {
  for (const Host& host : hosts) {
    by_name_.emplace(host.node.name, labels_.size());
    labels_.push_back(host.node.labels);
    labels_.back().add(node_name_key, host.node.name);
  }
  reset_standings();
  for (const ScheduledPod& each : tenants) {
    if (!amounts_.contains(each.needs)) {
      neighbours_.learn(*each.needs);
      amounts_of(*each.needs);
    }
  }
  for (const ScheduledPod& each : tenants) {
    if (const auto node = by_name_.find(each.pod->node_name); node != by_name_.end() && !each.pod->finished) {
      apply({each, node->second, 1, each.pod->deletion ? 0 : 1});
      states_[node->second].lowest_priority = std::min(states_[node->second].lowest_priority, each.needs->priority);
    }
  }
}

void Scheduler::reset_standings() {
  for (std::size_t node = 0; node < states_.size(); ++node) {
    const bool is_shunned = std::ranges::count((*hosts_)[node].node.taints, "PreferNoSchedule", &Taint::effect) > 0;
    states_[node].standing = is_shunned ? Standing::Shunned : Standing::Open;
    states_[node].is_contested = false;
  }
}

const Scheduler::Amounts& Scheduler::amounts_of(const PodNeeds& needs) {
  const auto [entry, is_new] = amounts_.try_emplace(&needs);
  if (!is_new) {
    return entry->second;
  }
  Resources requests = needs.requests;
  requests["pods"] = 1;
  for (const auto& [name, amount] : requests) {
    const auto index = static_cast<std::size_t>(std::ranges::find(resources_, name) - resources_.begin());
    if (index == resources_.size()) {
      constexpr std::int64_t no_limit = 1'000'000;
      resources_.push_back(name);
      std::vector<std::int64_t>& offered = allocatable_.emplace_back();
      for (const Host& host : *hosts_) {
        const auto found = host.allocatable.find(name);
        const std::int64_t otherwise = name.starts_with(volumes_prefix) ? no_limit : 0;
        offered.push_back(found != host.allocatable.end() ? found->second : otherwise);
      }
      free_.push_back(offered);
    }
    entry->second.emplace_back(index, amount);
  }
  return entry->second;
}

void Scheduler::apply(const Change& change) {
  const auto& [tenant, node, present, living] = change;
  State& state = states_[node];
  for (const auto& [resource, amount] : amounts_of(*tenant.needs)) {
    free_[resource][node] -= present * amount;
  }
  state.load = 0;
  for (std::size_t resource = 0; resource < resources_.size(); ++resource) {
    if (const auto all = static_cast<double>(allocatable_[resource][node]); all > 0) {
      state.load = std::max(state.load, 1 - (static_cast<double>(free_[resource][node]) / all));
    }
  }
  for (const HostPort& port : tenant.needs->ports) {
    state.ports[port] += present;
  }
  auto& siblings = siblings_[tenant.pod->owner_uid];
  siblings[node] += living;
  if (siblings[node] == 0) {
    siblings.erase(node);
  }
  neighbours_.count(*tenant.pod, *tenant.needs, node, present, living);
}

void Scheduler::count(const ScheduledPod& tenant, const std::string& node_name, int present, int living) {
  if (const auto node = by_name_.find(node_name); node != by_name_.end()) {
    apply(journal_.emplace_back(tenant, node->second, present, living));
  }
}

void Scheduler::set_standing(const std::string& node_name, Standing standing) {
  if (const auto node = by_name_.find(node_name); node != by_name_.end()) {
    states_[node->second].standing = standing;
  }
}

void Scheduler::rewind() {
  for (const auto& [tenant, node, present, living] : journal_) {
    apply({tenant, node, -present, -living});
  }
  journal_.clear();
  reset_standings();
}

const std::vector<Match>& Scheduler::matches_of(const NodeFilter& filter) {
  const auto [entry, is_new] = matches_.try_emplace(filter);
  for (std::size_t node = 0; is_new && node < labels_.size(); ++node) {
    const Node& host = (*hosts_)[node].node;
    const bool passes_cordon =
        !host.unschedulable ||
        tolerates(filter.tolerations, {.key = "node.kubernetes.io/unschedulable", .effect = "NoSchedule"});
    entry->second.push_back({.is_selected = selects(filter.all_of, labels_[node]),
                             .is_tolerated = passes_cordon && std::ranges::all_of(host.taints, [&](const Taint& each) {
                                               return tolerates(filter.tolerations, each);
                                             })});
  }
  return entry->second;
}

bool Scheduler::has_clashing_port(const PodNeeds& needs, std::size_t node) const {
  return std::ranges::any_of(needs.ports, [&](const HostPort& wanted) {
    return std::ranges::any_of(states_[node].ports, [&](const auto& entry) {
      const auto& [used, count] = entry;
      return count > 0 && used.port == wanted.port && used.protocol == wanted.protocol &&
             (used.address.empty() || wanted.address.empty() || used.address == wanted.address);
    });
  });
}

std::optional<std::size_t> Scheduler::lacking_resource(const Amounts& amounts, std::size_t node) const {
  for (const auto& [resource, amount] : amounts) {
    if (free_[resource][node] < amount) {
      return resource;
    }
  }
  return std::nullopt;
}

std::vector<FitFailure> Scheduler::filter(const ScheduledPod& tenant) {
  const PodNeeds& needs = *tenant.needs;
  const Amounts& amounts = amounts_of(needs);
  const std::vector<Match>& reach = matches_of({.all_of = needs.volumes});
  std::vector<Match> matches = matches_of(needs.nodes);
  std::vector<FitFailure> fit_failures(matches.size());
  for (std::size_t node = 0; node < fit_failures.size(); ++node) {
    FitFailure& fit_failure = fit_failures[node];
    if (states_[node].standing == Standing::Drained) {
      // A pod that tolerates the cordon may come back, and has then not been moved.
      matches[node].is_tolerated = matches[node].is_tolerated && tenant.pod->tolerates_cordon;
      fit_failure = FitFailure::Cordoned;
    } else if ((*hosts_)[node].node.readiness != Readiness::Ready) {
      fit_failure = FitFailure::NotReady;
    } else if (!matches[node].is_tolerated) {
      fit_failure = (*hosts_)[node].node.unschedulable ? FitFailure::Cordoned : FitFailure::Taint;
    } else if (!matches[node].is_selected) {
      fit_failure = FitFailure::NodeAffinity;
    } else if (!reach[node].is_selected) {
      fit_failure = FitFailure::Volume;
    } else if (has_clashing_port(needs, node)) {
      fit_failure = FitFailure::Port;
    } else if (lacking_resource(amounts, node)) {
      fit_failure = FitFailure::Resource;
    }
  }
  neighbours_.rule_out(*tenant.pod, needs, matches, fit_failures);
  return fit_failures;
}

// As the default scores do on the whole: no taint, then few of its own kind, then the emptiest.
std::optional<std::size_t> Scheduler::best_of(const std::vector<FitFailure>& fit_failures, const Pod& pod) {
  const std::map<std::size_t, int>& siblings = siblings_[pod.owner_uid];
  auto sibling = siblings.begin();
  std::optional<std::size_t> best;
  std::tuple<Standing, int, double> best_score;
  for (std::size_t node = 0; node < fit_failures.size(); ++node) {
    const int count = sibling != siblings.end() && sibling->first == node ? (sibling++)->second : 0;
    if (fit_failures[node] == FitFailure::None) {
      if (const std::tuple score(states_[node].standing, count, states_[node].load); !best || score < best_score) {
        best = node;
        best_score = score;
      }
    }
  }
  return best;
}

std::string Scheduler::explain(const std::vector<FitFailure>& fit_failures, const PodNeeds& needs) {
  const Amounts& amounts = amounts_of(needs);
  const std::size_t columns = resources_.size();
  std::vector<std::size_t> counts(fit_failure_text.size() * columns);
  for (std::size_t node = 0; node < fit_failures.size(); ++node) {
    const std::size_t resource = fit_failures[node] == FitFailure::Resource ? *lacking_resource(amounts, node) : 0;
    ++counts[(std::to_underlying(fit_failures[node]) * columns) + resource];
  }
  std::vector<std::string> parts;
  for (std::size_t index = 0; index < counts.size(); ++index) {
    if (counts[index] > 0) {
      const bool names_resource = index / columns == std::to_underlying(FitFailure::Resource);
      parts.push_back(fmt::format("{} {}{}", counts[index], fit_failure_text.at(index / columns),
                                  names_resource ? " " + resources_[index % columns] : ""));
    }
  }
  return fmt::format("{}: {}", count_of(fit_failures.size(), "node"), join(parts, ", "));
}

Placement Scheduler::find_place(const ScheduledPod& tenant) {
  const PodNeeds& needs = *tenant.needs;
  if (const auto own = by_name_.find(tenant.pod->node_name); own != by_name_.end()) {
    if (is_pinned(needs.volumes, own->first, labels_[own->second])) {
      return {.kind = Placement::Kind::Pinned, .why = "its volume is local to the node"};
    }
    if (is_pinned(needs.nodes.all_of, own->first, labels_[own->second])) {
      return {.kind = Placement::Kind::Pinned, .why = "its template names the node"};
    }
  }
  const std::vector<FitFailure> fit_failures = filter(tenant);
  const auto best = best_of(fit_failures, *tenant.pod);
  if (best || !needs.unjudged.empty()) {
    return {.kind = needs.unjudged.empty() ? Placement::Kind::Node : Placement::Kind::Unjudged,
            .node = best ? (*hosts_)[*best].node.name : "",
            .why = needs.unjudged};
  }
  for (std::size_t node = 0; needs.may_preempt && node < fit_failures.size(); ++node) {
    if (fit_failures[node] >= FitFailure::Port && states_[node].lowest_priority < needs.priority) {
      return {.kind = Placement::Kind::Unjudged, .why = "it fits only if it can preempt pods of lower priority"};
    }
  }
  for (std::size_t node = 0; node < fit_failures.size(); ++node) {
    states_[node].is_contested = states_[node].is_contested || fit_failures[node] == FitFailure::Resource;
  }
  return {.kind = Placement::Kind::NoRoom, .why = explain(fit_failures, needs)};
}

bool Scheduler::is_contested(const std::string& node_name) const {
  const std::size_t* node = find_value(by_name_, node_name);
  return node != nullptr && states_[*node].is_contested;
}

}  // namespace lifeboat

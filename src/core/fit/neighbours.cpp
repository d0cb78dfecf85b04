#include "core/fit/neighbours.hpp"

#include <algorithm>
#include <limits>

namespace lifeboat {
namespace {

std::vector<PodSet> sets_of(const std::vector<PodTerm>& terms) {
  std::vector<PodSet> sets;
  std::ranges::transform(terms, std::back_inserter(sets), &PodTerm::pods);
  return sets;
}

void add(std::map<std::size_t, int>& counts, std::size_t node, int change) {
  counts[node] += change;
  if (counts[node] == 0) {
    counts.erase(node);
  }
}

void reject(FitFailure& fit_failure, FitFailure why) {
  if (fit_failure == FitFailure::None) {
    fit_failure = why;
  }
}

}  // namespace

Neighbours::Group& Neighbours::group_of(const std::vector<PodSet>& sets) {
  const auto [entry, is_new] = by_sets_.try_emplace(sets, groups_.size());
  if (is_new) {
    groups_.push_back({.sets = &entry->first});
    if (sets.front().selector) {
      index_.add(entry->second, *sets.front().selector);
    }
  }
  return groups_[entry->second];
}

void Neighbours::learn(const PodNeeds& needs) {
  if (!needs.affinity.empty()) {
    group_of(sets_of(needs.affinity));
  }
  for (const PodTerm& term : needs.anti_affinity) {
    group_of({term.pods});
  }
  for (const Spread& spread : needs.spreads) {
    group_of({spread.term.pods});
  }
}

bool Neighbours::has_member(const Group& group, const Pod& pod) const {
  return std::ranges::all_of(*group.sets, [&](const PodSet& set) {
    const auto is_selected = [&] {
      const auto space = namespaces_->find(pod.namespace_name);
      return (space != namespaces_->end() ? space->second : LabelSet{{namespace_name_label, pod.namespace_name}})
          .match(*set.namespace_selector);
    };
    return (std::ranges::count(set.namespaces, pod.namespace_name) > 0 || (set.namespace_selector && is_selected())) &&
           set.selector && pod.labels.match(*set.selector);
  });
}

const std::vector<Neighbours::Group*>& Neighbours::groups_with(const Pod& pod) {
  const auto [entry, is_new] = memberships_.try_emplace(&pod);
  if (is_new) {
    for (const std::size_t id : index_.candidates(pod.labels)) {
      if (has_member(groups_[id], pod)) {
        entry->second.push_back(&groups_[id]);
      }
    }
  }
  return entry->second;
}

void Neighbours::count(const Pod& pod, const PodNeeds& needs, std::size_t node, int present, int living) {
  for (Group* group : groups_with(pod)) {
    add(group->present, node, present);
    add(group->living, node, living);
  }
  for (const PodTerm& term : needs.anti_affinity) {
    add(group_of({term.pods}).repellers[term.topology_key], node, present);
  }
}

const Neighbours::Topology& Neighbours::topology(const std::string& key) {
  const auto [entry, is_new] = topologies_.try_emplace(key);
  if (is_new) {
    std::map<std::string_view, std::size_t> domains;
    for (const LabelSet& labels : *nodes_) {
      const auto value = labels.find(key);
      entry->second.domain_of.push_back(value ? std::optional(domains.try_emplace(*value, domains.size()).first->second)
                                              : std::nullopt);
    }
    entry->second.domains = domains.size();
  }
  return entry->second;
}

std::vector<int> Neighbours::by_domain(const ByNode& counts, const std::string& key) {
  const Topology& layout = topology(key);
  std::vector<int> sums(layout.domains);
  for (const auto& [node, count] : counts) {
    if (const auto domain = layout.domain_of[node]) {
      sums[*domain] += count;
    }
  }
  return sums;
}

void Neighbours::keep_away(const ByNode& counts, const std::string& key, std::vector<FitFailure>& fit_failures) {
  const std::vector<int> sums = by_domain(counts, key);
  const Topology& layout = topology(key);
  for (std::size_t node = 0; node < fit_failures.size(); ++node) {
    if (const auto domain = layout.domain_of[node]; domain && sums[*domain] > 0) {
      reject(fit_failures[node], FitFailure::AntiAffinity);
    }
  }
}

void Neighbours::keep_near(const Pod& pod, const std::vector<PodTerm>& terms, std::vector<FitFailure>& fit_failures) {
  const Group& group = group_of(sets_of(terms));
  // The first of a set of pods that want to be together has to go somewhere.
  const bool is_first =
      has_member(group, pod) && std::ranges::all_of(terms, [&](const PodTerm& term) {
        return std::ranges::all_of(by_domain(group.present, term.topology_key), [](int count) { return count == 0; });
      });
  for (const PodTerm& term : terms) {
    const std::vector<int> sums = by_domain(group.present, term.topology_key);
    const Topology& layout = topology(term.topology_key);
    for (std::size_t node = 0; node < fit_failures.size(); ++node) {
      if (const auto domain = layout.domain_of[node]; !domain || (sums[*domain] == 0 && !is_first)) {
        reject(fit_failures[node], FitFailure::Affinity);
      }
    }
  }
}

void Neighbours::keep_spread(const Pod& pod, const Spread& spread, const std::vector<bool>& counted,
                             std::vector<FitFailure>& fit_failures) {
  const Group& group = group_of({spread.term.pods});
  const Topology& layout = topology(spread.term.topology_key);
  // A cordoned node still makes its domain count, which is how a drain leaves a pod Pending beside free nodes.
  std::vector<std::optional<int>> sums(layout.domains);
  for (std::size_t node = 0; node < counted.size(); ++node) {
    if (counted[node]) {
      sums[*layout.domain_of[node]] = 0;
    }
  }
  // To this filter, unlike the others, an empty selector counts no pod.
  if (spread.term.pods.selector && !spread.term.pods.selector->empty()) {
    for (const auto& [node, count] : group.living) {
      if (counted[node]) {
        *sums[*layout.domain_of[node]] += count;
      }
    }
  }
  int fewest = std::numeric_limits<int>::max();
  std::int64_t domains = 0;
  for (const std::optional<int> sum : sums) {
    fewest = std::min(fewest, sum.value_or(fewest));
    domains += sum ? 1 : 0;
  }
  if (domains < spread.min_domains) {
    fewest = 0;
  }
  const int itself = has_member(group, pod) ? 1 : 0;
  for (std::size_t node = 0; node < fit_failures.size(); ++node) {
    if (const auto domain = layout.domain_of[node];
        !domain || sums[*domain].value_or(0) + itself - fewest > spread.max_skew) {
      reject(fit_failures[node], FitFailure::Spread);
    }
  }
}

void Neighbours::rule_out(const Pod& pod, const PodNeeds& needs, const std::vector<Match>& matches,
                          std::vector<FitFailure>& fit_failures) {
  for (const Spread& spread : needs.spreads) {
    std::vector<bool> counted(fit_failures.size());
    for (std::size_t node = 0; node < counted.size(); ++node) {
      counted[node] = (matches[node].is_selected || !spread.honours_affinity) &&
                      (matches[node].is_tolerated || !spread.honours_taints);
    }
    for (const Spread& each : needs.spreads) {
      const Topology& layout = topology(each.term.topology_key);
      for (std::size_t node = 0; node < counted.size(); ++node) {
        counted[node] = counted[node] && layout.domain_of[node];
      }
    }
    keep_spread(pod, spread, counted, fit_failures);
  }
  if (!needs.affinity.empty()) {
    keep_near(pod, needs.affinity, fit_failures);
  }
  for (const PodTerm& term : needs.anti_affinity) {
    keep_away(group_of({term.pods}).present, term.topology_key, fit_failures);
  }
  for (const Group* group : groups_with(pod)) {
    for (const auto& [key, repellers] : group->repellers) {
      keep_away(repellers, key, fit_failures);
    }
  }
}

}  // namespace lifeboat

#include "core/admission/order.hpp"

#include <algorithm>

#include "core/pods/workload.hpp"

namespace lifeboat {
namespace {

using Cost = NodeProfile::Cost;

// A workload on more nodes than this can spare two of them at once.
constexpr std::size_t nodes_of_small_workload = 7;

const NodeProfile& profile_of(const NodeView& view) {
  static const NodeProfile unknown{.cost = Cost::Evicts};
  return view.profile != nullptr ? *view.profile : unknown;
}

Cost cost_of(const Pod& pod, const Handling& handling, const std::vector<const Budget*>& budgets) {
  const bool is_refused = budgets.size() > 1 || (!budgets.empty() && budgets.front()->disruptions_allowed == 0 &&
                                                 !budgets.front()->exempts(pod));
  if (handling.treatment == Treatment::Wait || handling.loss || is_refused) {
    return Cost::Waits;
  }
  return pod.owner_kind == "Job" ? Cost::RestartsJob : Cost::Evicts;
}

}  // namespace

ProfileBuilder::ProfileBuilder(const std::set<std::string>& node_names, std::vector<PodRule> rules)
    : rules_{.by_selector = std::move(rules), .consent = {}} {
  std::ranges::for_each(node_names, [this](const std::string& name) { profiles_[name]; });
}

void ProfileBuilder::add(const Pod& pod, const std::vector<const Budget*>& budgets) {
  NodeProfile* profile = pod.is_living() ? find_value(profiles_, pod.node_name) : nullptr;
  if (profile == nullptr) {
    return;
  }
  const Handling handling = handling_of(pod, rules_);
  if (handling.treatment == Treatment::Stay) {
    return;
  }
  profile->cost = std::max(profile->cost, cost_of(pod, handling, budgets));
  for (const Budget* budget : budgets) {
    budgets_[pod.namespace_name + "/" + budget->name].insert(profile);
  }
  if (const auto gang = gang_id_of(pod)) {
    gangs_[gang->api_version + gang->text()].insert(profile);
  }
  if (const auto id = workload_id_of(pod); id && !id->is_job()) {
    workloads_[id->text()].insert(profile);
  }
}

NodeProfiles ProfileBuilder::finish() && {
  std::erase_if(workloads_, [](const auto& entry) { return entry.second.size() > nodes_of_small_workload; });
  std::size_t key = 0;
  for (const Users* users : {&budgets_, &workloads_}) {
    for (const auto& [name, nodes] : *users) {
      ++key;
      for (NodeProfile* each : nodes.size() > 1 ? nodes : std::set<NodeProfile*>{}) {
        each->shared[key] = 1.0 / static_cast<double>(nodes.size());
      }
    }
  }
  // Gangs that meet on a node join all of their nodes.
  std::map<std::size_t, std::set<NodeProfile*>> joined;
  for (auto& [name, nodes] : gangs_) {
    if (nodes.size() < 2) {
      continue;
    }
    std::set<NodeProfile*>& all = joined[++key] = nodes;
    for (const NodeProfile* each : nodes) {
      if (auto other = joined.extract(each->gang)) {
        all.merge(other.mapped());
      }
    }
    const Cost cost = (*std::ranges::max_element(all, {}, &NodeProfile::cost))->cost;
    for (NodeProfile* each : all) {
      each->gang = key;
      each->cost = cost;
    }
  }
  return std::move(profiles_);
}

void order_by_cost(Line line, const std::vector<const NodeView*>& busy, const IsPeer& is_peer) {
  std::set<std::size_t> begun_gangs;
  for (const NodeView* each : busy) {
    begun_gangs.insert(profile_of(*each).gang);
  }
  begun_gangs.erase(0);
  struct Place {
    std::size_t run;  // Of peers.
    bool waits_its_turn;
    Cost cost;
    std::size_t first_of_gang;
    std::size_t index;
    const NodeView* view;

    auto operator<=>(const Place&) const = default;
  };
  std::vector<Place> places;
  std::map<std::size_t, std::size_t> firsts;
  for (std::size_t index = 0; index < line.size(); ++index) {
    const NodeProfile& profile = profile_of(*line[index]);
    const std::size_t run = index > 0 && is_peer(*line[index - 1], *line[index]) ? places.back().run : index;
    places.push_back({run, !begun_gangs.contains(profile.gang), profile.cost,
                      profile.gang == 0 ? index : firsts.try_emplace(profile.gang, index).first->second, index,
                      line[index]});
  }
  std::ranges::sort(places);
  std::ranges::transform(places, line.begin(), &Place::view);
}

void SharedWorkloads::bring_unrelated_forward(Line line, const std::vector<const NodeView*>& busy,
                                              const IsPeer& is_peer) {
  const NodeProfile& first = profile_of(*line.front());
  if (first.shared.empty() || first.gang != 0) {
    return;
  }
  for (; counted_ < busy.size(); ++counted_) {
    for (const auto& [key, weight] : profile_of(*busy[counted_]).shared) {
      in_use_[key] += weight;
    }
  }
  const auto overlap_of = [&](const NodeView* view) {
    const NodeProfile& profile = profile_of(*view);
    double sum = 0;
    std::ranges::for_each(profile.shared, [&](const auto& entry) { sum += value_at(in_use_, entry.first); });
    const bool is_choice = profile.cost == first.cost && profile.gang == 0 && is_peer(*line.front(), *view);
    return is_choice ? sum : std::numeric_limits<double>::max();
  };
  const auto best = std::ranges::min_element(line.first(std::min(line.size(), lookahead)), {}, overlap_of);
  std::rotate(line.begin(), best, std::next(best));
}

Line leading_gang(Line line, const IsPeer& is_peer) {
  const std::size_t gang = profile_of(*line.front()).gang;
  const auto end = std::find_if(std::next(line.begin()), line.end(), [&](const NodeView* each) {
    return gang == 0 || profile_of(*each).gang != gang || !is_peer(*line.front(), *each);
  });
  return {line.begin(), end};
}

}  // namespace lifeboat

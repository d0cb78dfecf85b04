#pragma once

#include <functional>
#include <span>
#include <unordered_map>

#include "core/admission/cluster_view.hpp"
#include "core/model/budget.hpp"
#include "core/pods/handling.hpp"

// Among nodes that the limits treat alike, their pods decide: cheap nodes go first, a gang's nodes together, and nodes
// that share a budget or a small workload apart. The last is a preference, and leaves no slot unused.
namespace lifeboat {

// It keeps no pod, so it can be fed a large cluster's.
class ProfileBuilder {
 public:
  ProfileBuilder(const std::set<std::string>& node_names, std::vector<PodRule> rules);

  // `budgets` are those that cover the pod.
  void add(const Pod& pod, const std::vector<const Budget*>& budgets);
  NodeProfiles finish() &&;

 private:
  using Users = std::map<std::string, std::set<NodeProfile*>>;

  PodRules rules_;
  NodeProfiles profiles_;
  Users gangs_;
  Users budgets_;
  Users workloads_;
};

using Line = std::span<const NodeView*>;
using IsPeer = std::function<bool(const NodeView&, const NodeView&)>;

// `line` is in the order that the other rules give, and each node moves only among its peers.
void order_by_cost(Line line, const std::vector<const NodeView*>& busy, const IsPeer& is_peer);

// What the busy nodes share with others, through one pass along a line.
class SharedWorkloads {
 public:
  // Of the first few that cost the same, brings to the front the one that shares least with the busy nodes. From one
  // call to the next, `busy` may only grow at its end.
  void bring_unrelated_forward(Line line, const std::vector<const NodeView*>& busy, const IsPeer& is_peer);

 private:
  std::unordered_map<std::size_t, double> in_use_;
  std::size_t counted_ = 0;
};

// The first node, and those behind it that share a gang with it.
Line leading_gang(Line line, const IsPeer& is_peer);

// How far into a line the choice of the next node looks.
constexpr std::size_t lookahead = 32;

}  // namespace lifeboat

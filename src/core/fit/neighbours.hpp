#pragma once

#include <deque>
#include <unordered_map>

#include "core/fit/needs.hpp"
#include "core/fit/selector_index.hpp"
#include "core/model/pod.hpp"
#include "core/model/pod_rule.hpp"

// The filters that go by other pods: affinity, anti-affinity and topology spread. For each set of pods that some term
// names it keeps a count by node, so that placing a pod is a pass over the nodes, and not over the pods.
namespace lifeboat {

// Why a node is ruled out, in the order in which that is looked into.
enum class FitFailure : std::uint8_t {
  None,
  Cordoned,
  NotReady,
  Taint,
  NodeAffinity,
  Volume,
  Port,
  Resource,
  Spread,
  Affinity,
  AntiAffinity,
};

// How one node stands to a pod's node affinity and tolerations.
struct Match {
  bool is_selected = true;
  bool is_tolerated = true;
};

class Neighbours {
 public:
  // Nodes go by their index in `nodes`. Both must outlive it.
  Neighbours(const std::vector<LabelSet>& nodes, const NamespaceLabels& namespaces)
      : nodes_(&nodes), namespaces_(&namespaces) {}

  // For every pod's needs, before any pod is counted.
  void learn(const PodNeeds& needs);
  // `present` counts a pod until it is gone, and `living` until it is told to stop.
  void count(const Pod& pod, const PodNeeds& needs, std::size_t node, int present, int living);
  void rule_out(const Pod& pod, const PodNeeds& needs, const std::vector<Match>& matches,
                std::vector<FitFailure>& fit_failures);

 private:
  using ByNode = std::map<std::size_t, int>;
  struct Group {
    const std::vector<PodSet>* sets = nullptr;  // A member is in all of them.
    ByNode present;
    ByNode living;
    std::map<std::string, ByNode> repellers;  // The pods that keep its members away, by topology key.
  };
  struct Topology {
    std::vector<std::optional<std::size_t>> domain_of;  // Each node.
    std::size_t domains = 0;
  };

  Group& group_of(const std::vector<PodSet>& sets);
  const std::vector<Group*>& groups_with(const Pod& pod);
  [[nodiscard]] bool has_member(const Group& group, const Pod& pod) const;
  const Topology& topology(const std::string& key);
  std::vector<int> by_domain(const ByNode& counts, const std::string& key);
  void keep_away(const ByNode& counts, const std::string& key, std::vector<FitFailure>& fit_failures);
  void keep_near(const Pod& pod, const std::vector<PodTerm>& terms, std::vector<FitFailure>& fit_failures);
  void keep_spread(const Pod& pod, const Spread& spread, const std::vector<bool>& counted,
                   std::vector<FitFailure>& fit_failures);

  const std::vector<LabelSet>* nodes_;
  const NamespaceLabels* namespaces_;
  std::deque<Group> groups_;
  std::map<std::vector<PodSet>, std::size_t> by_sets_;
  SelectorIndex index_;
  std::unordered_map<const Pod*, std::vector<Group*>> memberships_;
  std::map<std::string, Topology> topologies_;
};

}  // namespace lifeboat

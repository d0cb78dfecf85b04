#pragma once

#include "core/fit/neighbours.hpp"
#include "core/model/node.hpp"

// Whether a pod's replacement would find a node, by kube-scheduler's default filters. Which node is only a likely
// guess: the real scheduler weighs more, and breaks ties by chance.
namespace lifeboat {

struct Host {
  Node node;
  Resources allocatable;
};

struct ScheduledPod {
  const Pod* pod = nullptr;
  const PodNeeds* needs = nullptr;
};

struct Placement {
  enum class Kind : std::uint8_t { Nowhere, Node, NoRoom, Pinned, Unjudged };

  Kind kind = Kind::Nowhere;  // Nothing replaces it.
  std::string node;           // For Unjudged too, if a node passes the filters that can be judged.
  std::string why;
};

class Scheduler {
 public:
  // The tenants are where their pods say. All that is passed must outlive it.
  Scheduler(const std::vector<Host>& hosts, const std::vector<ScheduledPod>& tenants,
            const NamespaceLabels& namespaces);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  // For a pod like this one. It changes nothing.
  Placement find_place(const ScheduledPod& tenant);

  // Adds the pod to its node's load, or with a negative number takes it off.
  void count(const ScheduledPod& tenant, const std::string& node_name, int present, int living);
  void mark_as_leaving(const std::string& node_name) { set_standing(node_name, Standing::Shunned); }
  void cordon(const std::string& node_name) { set_standing(node_name, Standing::Drained); }
  void uncordon(const std::string& node_name) { set_standing(node_name, Standing::Open); }
  // Whether a pod that found no node was short of room on this one. The real scheduler may well choose the other way.
  [[nodiscard]] bool is_contested(const std::string& node_name) const;
  // Undoes all of these.
  void rewind();

 private:
  enum class Standing : std::uint8_t { Open, Shunned, Drained };
  using Amounts = std::vector<std::pair<std::size_t, std::int64_t>>;  // By the resource's index.
  struct State {
    Standing standing = Standing::Open;
    bool is_contested = false;
    double load = 0;
    std::int64_t lowest_priority = std::numeric_limits<std::int64_t>::max();
    std::map<HostPort, int> ports;
  };
  struct Change {
    ScheduledPod tenant;
    std::size_t node;
    int present;
    int living;
  };

  void apply(const Change& change);
  void reset_standings();
  void set_standing(const std::string& node_name, Standing standing);
  const Amounts& amounts_of(const PodNeeds& needs);
  const std::vector<Match>& matches_of(const NodeFilter& filter);
  [[nodiscard]] bool has_clashing_port(const PodNeeds& needs, std::size_t node) const;
  [[nodiscard]] std::optional<std::size_t> lacking_resource(const Amounts& amounts, std::size_t node) const;
  std::vector<FitFailure> filter(const ScheduledPod& tenant);
  std::optional<std::size_t> best_of(const std::vector<FitFailure>& fit_failures, const Pod& pod);
  std::string explain(const std::vector<FitFailure>& fit_failures, const PodNeeds& needs);

  const std::vector<Host>* hosts_;
  std::vector<LabelSet> labels_;
  std::map<std::string, std::size_t, std::less<>> by_name_;
  std::vector<State> states_;
  std::vector<std::string> resources_;
  // By resource, and then by node.
  std::vector<std::vector<std::int64_t>> allocatable_;
  std::vector<std::vector<std::int64_t>> free_;
  std::unordered_map<const PodNeeds*, Amounts> amounts_;
  std::map<NodeFilter, std::vector<Match>> matches_;
  std::unordered_map<std::string, std::map<std::size_t, int>> siblings_;  // By the owner's UID, and then by node.
  Neighbours neighbours_;
  std::vector<Change> journal_;
};

}  // namespace lifeboat

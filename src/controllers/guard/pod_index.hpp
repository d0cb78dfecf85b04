#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/guard/external_drain_plan.hpp"
#include "kube/cache.hpp"

// The guard answers from memory, so each replica follows every pod of the cluster. A workload's pods are nearly alike,
// and what they have in common is kept once.
namespace lifeboat::guard {

class PodIndex : NonCopyable {
 public:
  // Of a pod that has come, changed or gone. `workload` is a WorkloadId::text(), or empty.
  struct Change {
    const std::string& node_name;
    const std::string& workload;
  };

  // Departures are noted only on the nodes that `is_of_interest` accepts.
  PodIndex(kube::Client& client, const Log& log, std::function<bool(const std::string&)> is_of_interest);

  [[nodiscard]] bool is_ready() const { return pods_.is_ready(); }
  [[nodiscard]] std::string read_error() const { return pods_.read_error(); }

  // The pointers hold until the loop next runs.
  [[nodiscard]] const Pod* find(const std::string& full_name) const;
  [[nodiscard]] std::vector<const Pod*> on_node(const std::string& node_name) const;
  [[nodiscard]] std::vector<const Pod*> of_workload(const WorkloadId& id) const;
  // Those of the last minute.
  [[nodiscard]] std::vector<Departure> departures_from(const std::string& node_name) const;

  void update_from_response(JsonView object) { pods_.update_from_response(object); }

  Listeners<Change> changes;

 private:
  struct CompactPod {
    std::string name;
    std::string resource_version;
    std::string uid;
    std::string node_name;
    Time created;
    std::optional<Time> started;
    std::optional<Time> ready_since;
    std::shared_ptr<const Pod> common;  // All other fields.
  };
  using Index = std::map<std::string, std::vector<const CompactPod*>>;
  // The cache has overwritten a pod by the time that it tells of the change.
  struct Place {
    std::shared_ptr<const Pod> common;
    Index::iterator node;
    Index::iterator workload;
  };
  using Departures = std::multimap<std::string, Departure>;

  static Pod combine(const CompactPod& own, const Pod& common);
  [[nodiscard]] const Pod* whole_of(const CompactPod* pod) const;
  CompactPod decode(JsonView object);
  void on_change(const CompactPod& changed);
  void note_departure(const CompactPod& pod, const Place& before);
  void forget_old_departures();
  Task<> free_memory();

  kube::Client& client_;
  std::function<bool(const std::string&)> is_of_interest_;
  std::unordered_map<std::size_t, std::weak_ptr<const Pod>> commons_;  // By a hash.
  kube::Cache<CompactPod> pods_;
  Index by_node_;
  Index by_workload_;
  std::unordered_map<const CompactPod*, Place> places_;
  mutable std::unordered_map<const CompactPod*, Pod> wholes_;  // Of those that were asked for in the last few seconds.
  Departures departures_;
  std::deque<Departures::iterator> departures_by_age_;
  kube::Cache<CompactPod>::Subscription subscription_;
  TaskGroup tasks_{client_.loop()};
};

}  // namespace lifeboat::guard

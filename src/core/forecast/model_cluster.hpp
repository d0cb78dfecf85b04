#pragma once

#include <functional>
#include <unordered_set>

#include "core/forecast/forecast.hpp"

// What the drains of a forecast share: the clock, the budgets, the workloads' controllers, and the scheduler.
namespace lifeboat {

struct ModelPod;

struct ModelWorkload {
  std::int64_t ready = 0;
  std::int64_t ready_at_first = 0;
  std::int64_t fewest_ready = 0;
  std::vector<ModelPod*> touched;
  // As the snapshot has it, less those pods. It is made when a plan first asks.
  std::unique_ptr<WorkloadView> untouched;
  std::uint64_t changes = 0;
  std::int64_t evictions = 0;
  std::optional<Workload> over_quota;  // Its owner, while that cannot make a pod.
};

// A pod of the snapshot, or a replacement of one. A pool has many, so a whole Pod is made only when it is looked at.
struct ModelPod {
  const Pod* original = nullptr;
  ModelWorkload* workload = nullptr;
  PodForecast* pod_forecast = nullptr;  // The original's.
  std::string node_name;                // Empty while it has no place.
  int generation = 0;
  bool is_started = false;  // Otherwise it is only room that has been made.
  bool is_ready = false;
  bool is_stopping = false;
  bool is_gone = false;
  Time created;
  Time ready_since;
  bool lacks_place = false;  // Its replacement has been made, and is Pending.
  bool is_surplus = false;   // It has been detached, so it and its replacement both count against quotas.
  ModelPod* replacement = nullptr;
  std::unique_ptr<Pod> whole;

  Pod& pod();
};

class ModelCluster {
 public:
  ModelCluster(const ClusterSnapshot& snapshot, Scheduler& scheduler, Time now)
      : snapshot_(&snapshot), scheduler_(&scheduler), now_(now), last_change_(now) {}

  [[nodiscard]] const ClusterSnapshot& snapshot() const { return *snapshot_; }
  [[nodiscard]] Time now() const { return now_; }
  [[nodiscard]] Time last_change() const { return last_change_; }
  [[nodiscard]] std::optional<Time> next_change() const;
  void move_on_to(Time time);

  void mark_as_leaving(const std::string& node_name);
  // Returns its pods, those that have come since the snapshot included.
  std::vector<ModelPod*> cordon(const std::string& node_name);
  // Those of its pods that have found no other place come back to it.
  void uncordon(const std::string& node_name, const std::vector<ModelPod*>& pods);
  [[nodiscard]] bool is_cordoned(const std::string& node_name) const { return cordoned_.contains(node_name); }
  std::vector<Budget*> budgets_of(const Pod& original);
  WorkloadView view_of(const ModelPod& modelled);
  // Its ReplicaSet makes a further pod, if the quotas allow. And it gives that up again.
  void detach(ModelPod& modelled);
  void reattach(ModelPod& modelled);
  [[nodiscard]] std::size_t detachments() const { return detachments_; }

  // As a placeholder would.
  Placement reserve_room(ModelPod& modelled);
  // As its controller would, once the pod is detached or told to stop.
  void replace(ModelPod& modelled);
  void stop(ModelPod& modelled, Time gone);

  void add_workloads(std::map<const void*, WorkloadForecast>& outlooks) const;

 private:
  ModelPod& add(const Pod& original, int generation);
  bool place_replacement(ModelPod& modelled);
  void add_replacement(ModelPod& modelled, const std::string& node_name);
  void start(ModelPod& replacement);
  void count_surplus(ModelPod& modelled, bool is_surplus);
  void count_ready(const ModelPod& modelled, std::int64_t change);

  const ClusterSnapshot* snapshot_;
  Scheduler* scheduler_;
  Time now_;
  Time last_change_;
  std::size_t detachments_ = 0;
  std::multimap<Time, std::function<void()>> agenda_;
  std::deque<ModelPod> pods_;
  std::deque<PodForecast> fates_;
  std::unordered_map<const std::vector<const Pod*>*, ModelWorkload> workloads_;
  std::unordered_map<const Budget*, Budget> budgets_;
  std::unordered_set<std::string> cordoned_;
  std::map<std::string, Resources> surplus_;                 // By namespace, in a quota's terms.
  std::map<std::string, std::vector<ModelPod*>> newcomers_;  // Of the nodes that are still to go.
};

}  // namespace lifeboat

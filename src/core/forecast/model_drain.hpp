#pragma once

#include "core/forecast/model_cluster.hpp"
#include "core/stages/plan.hpp"

namespace lifeboat {

// One node's drain in a forecast. It plays the evacuator's shell, and the API server's answers.
class ModelDrain {
 public:
  // The cluster must outlive it.
  ModelDrain(const Node& node, const ForecastRequest& request, ModelCluster& cluster);
  ModelDrain(const ModelDrain&) = delete;
  ModelDrain& operator=(const ModelDrain&) = delete;
  ~ModelDrain();

  [[nodiscard]] bool is_due() const;
  // Returns whether it has acted, which calls for a new plan at the same moment.
  bool plan_once();
  // Once no drain has anything more to do at the cluster's time.
  void end_moment();
  // Whether it still holds its slot, and if so when it next has something to do without a change in the cluster.
  [[nodiscard]] bool is_over() const { return is_over_; }
  [[nodiscard]] std::optional<Time> next_look() const;

  // Its fates are kept apart, since later nodes add to them.
  Forecast forecast;
  std::vector<const PodForecast*> pods;

 private:
  struct Entry {
    ModelPod* modelled = nullptr;
    std::optional<WorkloadId> workload;
    std::vector<Budget*> budgets;
    bool is_workload_wanted = false;
    PodForecast* pod_forecast = nullptr;
    std::unique_ptr<PodForecast> own_fate;  // A newcomer's is not reported.
  };

  void take_on(ModelPod& modelled, const PodRules& rules);
  [[nodiscard]] std::uint64_t changes() const;
  void drop_pods_that_decide_nothing();
  NodeSnapshot snapshot();
  bool carry_out(const Plan& next);
  Outcome answer(Entry& entry, const PodStep& step, Seconds grace);
  void stop(Entry& entry, Method method, Seconds grace);
  void settle();
  [[nodiscard]] Time next_last_safe_moment() const;

  ModelCluster* cluster_;
  EvacuatorPolicy policy_;
  Duration settle_timeout_;
  std::optional<Duration> time_away_;
  bool is_back_ = false;
  Time began_;
  Node node_;
  EvictionWindow window_;
  std::optional<Time> requeue_time_;
  std::optional<std::uint64_t> changes_seen_;
  bool is_over_ = false;
  std::map<std::string, Entry> pods_;  // By their full names.
  std::vector<Entry*> present_;        // Those that are planned, in the same order.
  std::map<const ModelWorkload*, std::int64_t> ready_before_;
  std::multimap<WorkloadId, Entry*> not_wanted_;  // The plan has not asked about their workloads so far.
  bool rehearses_cloud_notice_;
  Rooms rooms_;
  RemovalHistory history_;
};

}  // namespace lifeboat

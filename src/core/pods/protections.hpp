#pragma once

#include "core/pods/pod_plan.hpp"

// What a pod waits for so that its workload keeps serving: a replacement, its rollout's limit, or the end of its Job.
namespace lifeboat {

// For one plan of one node's pods. It adds to `plan` what it needs to know, and why a pod waits or does not.
class Protections {
 public:
  Protections(const Node& node, const PodSnapshot& snapshot, const EvictionWindow& window, RequeueClock& clock,
              const Surroundings& surroundings, const WorkloadHistories& counted, PodPlan& plan)
      : node_(node),
        snapshot_(snapshot),
        window_(window),
        clock_(clock),
        surroundings_(surroundings),
        counted_(counted),
        plan_(plan) {}

  enum class JobFate : std::uint8_t { Survives, Unknown, Fails };
  JobFate fate_of_job(const PodInputs& inputs);
  Replacement judge_replacing(const PodInputs& inputs);
  bool is_held_by_rollout(const PodInputs& inputs);
  // The plan evicts or deletes this pod.
  void note_going(const Pod& pod);
  void note_not_replaced(const Pod& pod, const std::string& why);

 private:
  [[nodiscard]] const WorkloadView& view_of(const WorkloadId& id) const;
  [[nodiscard]] std::optional<bool> may_get_node() const;
  bool awaits_view(const Pod& pod, const WorkloadId& id, WorkloadDetail detail);
  bool is_count_stored(const WorkloadId& id);
  void give_way(const WorkloadId& id, const std::string& why);

  const Node& node_;
  const PodSnapshot& snapshot_;
  const EvictionWindow& window_;
  RequeueClock& clock_;
  const Surroundings& surroundings_;
  const WorkloadHistories& counted_;
  PodPlan& plan_;
  std::map<WorkloadId, std::int64_t> going_;
};

}  // namespace lifeboat

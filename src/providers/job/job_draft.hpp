#pragma once
// The Job for a step, and the proof that it would run. The controller and `lifeboat check` both ask this.

#include "providers/step_objects/step_objects.hpp"

namespace lifeboat::providers {

struct JobSetting {
  std::string holder;
  std::vector<const Node*> nodes;  // For fencing: all that the Job could run on.
};

// Reads the step's PodTemplate. `setting` is called after that, since its pointers hold only until the loop next runs.
Task<std::expected<json::value, StepCheck>> draft_job(kube::Client& client, std::string namespace_name,
                                                      StepRequest request, std::function<JobSetting()> setting);

// By a server-side dry run.
Task<StepCheck> try_out_job(kube::Client& client, std::string namespace_name, json::value job);

// Pod Security warns by the namespace's `warn` level, and refuses by its `enforce` level. Each is empty without a
// label.
bool is_refused_by_pod_security(std::string_view warning, std::string_view enforced, std::string_view warned);

}  // namespace lifeboat::providers

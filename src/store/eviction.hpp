#pragma once

#include <string>

#include "core/pods/pod_plan.hpp"
#include "kube/client.hpp"

// The requests that remove a pod, and what their refusals mean.
namespace lifeboat::store {

std::string path_of(const Pod& pod);

// Evicts or deletes exactly this pod: a namesake with another UID is safe.
kube::Call removal_of(const Pod& pod, Method method, Seconds grace, bool is_dry_run = false);

// What the eviction API does first, and a plain deletion does not. A Job's podFailurePolicy goes by it.
kube::Call mark_as_disrupted(const Pod& pod, Time now);

// Sets the annotation leave-by on exactly this pod, or with nothing removes it.
kube::Call patch_leave_by(const Pod& pod, const std::optional<std::string>& time);

struct RemovalAnswer {
  Outcome outcome = Outcome::Undecided;
  std::string text;
  bool pod_is_gone = false;
};

RemovalAnswer interpret_failed_removal(const kube::ApiError& error);

}  // namespace lifeboat::store

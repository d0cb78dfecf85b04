#pragma once

#include <string>

#include "core/pods/pod_plan.hpp"
#include "kube/client.hpp"

// The requests that remove a pod, and what their refusals mean.
namespace lifeboat::store {

// On an Eviction that a drain of ours sends, be it a command's. The eviction guard leaves those alone.
constexpr std::string_view own_eviction_key = "lifeboat.sh/own-eviction";
// On a dry run that `lifeboat check` sends, which the guard refuses with these words.
constexpr std::string_view guard_check_key = "lifeboat.sh/check";
constexpr std::string_view guard_check_answer = "Lifeboat's eviction guard is working";
constexpr std::string_view guard_check_failure = "Lifeboat's eviction guard lets every eviction through: ";

std::string path_of(const Pod& pod);

kube::Call guard_check(const std::string& namespace_name);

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

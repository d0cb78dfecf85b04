#include "core/operation/verification.hpp"

#include <algorithm>
#include <set>

#include "core/base/text.hpp"

namespace lifeboat {
namespace {

// After a quick reboot a pod's status still says Ready, until the kubelet has looked at it. It does so every 10 s.
constexpr Duration time_for_pod_status = 15s;

// A DaemonSet's pod can come back under another name. Empty for any other pod.
std::string system_pod_name(const Pod& pod) {
  if (pod.from_daemon_set) {
    return fmt::format("daemonset/{} in {}", pod.owner_name, pod.namespace_name);
  }
  return pod.mirror ? fmt::format("pod/{} in {}", pod.name, pod.namespace_name) : "";
}

bool changes_boot(const Operation& operation) {
  return operation.step && (operation.step->traits().reboots || operation.step->traits().terminates);
}

bool is_status_current(const Pod& pod, Operation& operation, RequeueClock& clock) {
  if (!changes_boot(operation) || pod.ready_since > operation.step->began) {
    return true;
  }
  operation.back_since = std::min(operation.back_since.value_or(clock.now()), clock.now());
  return clock.reached_or_requeue(*operation.back_since + time_for_pod_status);
}

}  // namespace

bool has_new_boot(const Node& node, const StepAttempt& step) {
  return !node.boot_id.empty() && node.boot_id != step.boot_id;
}

bool is_back(const Node& node, const Operation& operation) {
  return node.readiness == Readiness::Ready && (!changes_boot(operation) || has_new_boot(node, *operation.step));
}

void note_system_pods(Operation& operation, const std::vector<const Pod*>& pods) {
  std::set<std::string> names;
  for (const Pod* pod : pods) {
    if (std::string name = system_pod_name(*pod); !name.empty() && names.size() < max_system_pods && !pod->deletion &&
                                                  (pod->ready || std::ranges::count(operation.system_pods, name) > 0)) {
      names.insert(std::move(name));
    }
  }
  operation.system_pods = {names.begin(), names.end()};
}

std::string why_not_verified(Operation& operation, const Node& node, const StepStatus& status, RequeueClock& clock) {
  if (!is_back(node, operation)) {
    operation.back_since.reset();
    if (operation.step && operation.step->traits().terminates) {
      return "is still there";
    }
    return node.readiness == Readiness::Ready ? "is still on its old boot" : "is not Ready";
  }
  std::vector<std::string> awaited = operation.system_pods;
  if (!awaited.empty() && !status.pods) {
    return "has pods that cannot be read";
  }
  for (const Pod* pod : status.pods.value_or(std::vector<const Pod*>{})) {
    const auto found = std::ranges::find(awaited, system_pod_name(*pod));
    if (found != awaited.end() && pod->ready && !pod->deletion && is_status_current(*pod, operation, clock)) {
      awaited.erase(found);
    }
  }
  return awaited.empty() ? ""
                         : fmt::format("has pods that are not Ready again ({})", excerpt(join(awaited, ", "), 400));
}

// A pod that reboots or crashes its node may never be reported as started.
bool has_never_run(const StepAttempt& step, const Node& node, const StepStatus& status) {
  using enum StepObjectState::Phase;
  return (status.object_phase() == Podless || status.object_phase() == Starting) &&
         (step.traits().fences || (node.readiness != Readiness::Unreachable && !has_new_boot(node, step)));
}

bool may_be_touched(const Operation& operation, const Node& node, const StepStatus& status) {
  if (!operation.is_at_steps() || (operation.is_touched && !operation.step->is_first)) {
    return operation.is_touched;
  }
  const StepAttempt& step = *operation.step;
  if (step.is_taken || status.was_taken || status.object) {
    return !step.traits().only_marks && !has_never_run(step, node, status);
  }
  // A Job or a remediation would show. A call to an owner may have taken effect unseen.
  return has_new_boot(node, step) || (status.maybe_requested && (!status.is_repeatable || step.traits().terminates));
}

}  // namespace lifeboat

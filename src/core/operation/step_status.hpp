#pragma once

#include "core/model/hold.hpp"
#include "core/model/pod.hpp"

// What a controller knows of a node's steps beyond what is stored on the Node.
namespace lifeboat {

// Whether a step can be taken. It is asked before the node is drained, and again just before the provider is called.
struct StepCheck {
  std::string step;  // Its name.
  std::optional<Hold> hold;
  bool is_transient = false;  // The hold comes from a failed call, which says nothing about the step itself.
  bool is_forbidden = false;  // Whoever asked lacks a right.
  bool lacks_reboot_job = false;
  std::optional<Time> machine_started;
  std::string scaling_group;
};

// How the Job or the remediation that was created for a step is doing.
struct StepObjectState {
  enum class Phase : std::uint8_t {
    Running,
    Starting,  // The Job has a pod, of which no container has started.
    Podless,   // Kubernetes has been unable to create the Job's pod, or the kubelet has rejected it.
    Succeeded,
    Failed,
  };

  Phase phase = Phase::Running;
  std::optional<Time> ended;
  std::string what;  // For people: "Job lifeboat/reset-gpu-1a2b".
};

struct StepStatus {
  const StepCheck* check = nullptr;  // The latest answer. It holds until the loop next runs.
  bool lacks_reboot_job = false;
  Boxed<StepObjectState> object;
  bool was_taken = false;     // The provider has accepted the stored step.
  bool is_repeatable = true;  // Asking for the stored step twice does no harm. An owner's reboot is the exception.
  // When the stored step may have been requested with no record of it: by a call that failed, or by an earlier leader.
  std::optional<Time> maybe_requested;
  std::string error;  // Of the last call for the stored step.
  // Those on the node, once it is drained and they have been read. They hold until the loop next runs.
  std::optional<std::vector<const Pod*>> pods;
  Time responsible_since;  // This process came to lead, or adopted the operation.

  [[nodiscard]] StepObjectState::Phase object_phase() const {
    return object ? object->phase : StepObjectState::Phase::Running;
  }
};

}  // namespace lifeboat

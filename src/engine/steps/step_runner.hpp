#pragma once

#include <functional>
#include <map>
#include <set>

#include "engine/fleet.hpp"
#include "engine/steps/step_provider.hpp"

// The way to a provider, for repair and for maintenance. It checks a step before the node is drained for it. Once the
// step is stored, it confirms it, reads the Pauses and the Node afresh, has the step decided once more, and calls.
// Losing what it remembers costs only repeated checks and a wait. An exception in a provider stays with its node.
namespace lifeboat::engine {

class StepRunner : NonCopyable {
 public:
  struct Decision {
    StepRequest request;
    std::function<void()> on_taken = [] {};
  };
  // The step that the node's stored operation calls for at this moment, if it does.
  using Replan = std::function<std::optional<Decision>()>;

  StepRunner(Fleet& fleet, const StepProviders& providers, std::function<void()> on_change)
      : fleet_(fleet), services_(fleet.services()), providers_(providers), on_change_(std::move(on_change)) {}

  // `operation` may be null.
  [[nodiscard]] StepStatus status_of(const Node& node, const Operation* operation, Time responsible_since) const;
  // Watches the node's pods from its cordon until its steps are verified, so that status_of() has them.
  void follow_pods(const Node& node, const Operation* operation, RequeueClock& clock);

  // Asks the step's provider, and remembers nothing.
  Task<StepCheck> confirm(StepRequest request);

  // For steps of one node. Null while they are being checked, unless the last answer was a hold.
  const StepCheck* check(std::vector<StepRequest> requests, RequeueClock& clock);
  // It does nothing while an earlier try is under way, or is waiting to be repeated.
  void take(StepRequest request, Replan replan);
  // Meanwhile the operation must not be changed, least of all undone, since the machine may be on its way down.
  [[nodiscard]] bool is_calling(const std::string& node_name) const;
  void keep_only(const std::set<std::string>& node_names);

 private:
  struct Check {
    std::string key;
    std::optional<StepCheck> answer;
    Instant expires;
    bool is_running = false;
    bool lacks_reboot_job = false;
    Backoff pauses{2s, 15s};
  };

  struct Call {
    enum class State : std::uint8_t { Idle, Busy, Calling, Taken };

    std::string attempt;
    State state = State::Idle;
    std::optional<Time> unanswered;  // When a call last failed that may have taken effect.
    std::string error;
    Backoff pauses{1s, 30s};
  };

  struct PodWatch {
    PodWatch(const Services& services, const std::string& node_name, const std::function<void()>& on_change);

    kube::Cache<Pod> pods;
    kube::Cache<Pod>::Subscription subscription;
  };

  struct Entry {
    std::string node_uid;
    std::unique_ptr<PodWatch> pod_watch;
    Check check;
    Call call;
    int tasks = 0;  // It has to outlast them.
  };

  Entry* entry_for(const Node& node);
  Task<> run_check(std::vector<StepRequest> requests, Entry& entry);
  Task<> run_call(StepRequest request, Replan replan, Entry& entry);
  Task<Result<>> confirm_and_call(StepRequest request, Replan replan, Entry& entry);

  Fleet& fleet_;
  const Services& services_;
  const StepProviders& providers_;
  std::function<void()> on_change_;
  std::map<std::string, Entry> entries_;  // By the node's name.
  TaskGroup tasks_{services_.loop};
};

}  // namespace lifeboat::engine

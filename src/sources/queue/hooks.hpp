#pragma once

#include <set>
#include <string>

#include "clouds/aws/auto_scaling.hpp"
#include "runtime/backoff.hpp"
#include "runtime/batcher.hpp"
#include "sources/queue/hook_plan.hpp"
#include "sources/queue/hook_store.hpp"
#include "sources/queue/instances.hpp"

namespace lifeboat::queue {

// Sees each lifecycle hook through to its outcome, whether it came in a message or was left by an earlier leader.
class Hooks : NonCopyable {
 public:
  Hooks(const Services& services, const std::string& store_namespace, const std::string& store_name);

  // False for another tool's, as far as that can be told: completing it would end the instance in the midst of that
  // tool's work.
  Task<bool> is_ours(Event event);
  void take(const Event& event);
  // Whether the hook no longer depends on its message. Instances::await_change tells when that may have changed.
  [[nodiscard]] bool is_safe(const Event& event) const;

 private:
  using Times = aws::Answer<std::map<std::string, aws::HookTimes>>;
  struct RunningHook : HookState {
    Time next_interval;  // Of --heartbeat-interval, after the last failure that was logged.
    bool has_logged_last_heartbeat = false;
    Backoff describe_pauses{2s, 1min};
    Backoff heartbeat_pauses{500ms, 5s};
    Backoff complete_pauses{500ms, 30s};
  };

  void adopt_from(const Node& node);
  Task<> run_hook(Event event);
  void catch_up(HookState& state) const;
  [[nodiscard]] bool is_free(const Event& event) const;
  Task<> take_step(HookStep step, RunningHook& hook);
  Task<> describe(RunningHook& hook);
  Task<> beat(RunningHook& hook);
  Task<> complete(RunningHook& hook);
  void close(Event& event, std::string_view how, const KubeEvent& kube_event);
  void end_warm_pool_notices(const Event& launch);

  Services services_;
  std::set<std::string> open_;
  Recent closed_;
  HookStore store_;
  Batcher<std::string, Times> descriptions_;
  Listeners<Node>::Subscription subscription_;
  TaskGroup tasks_{services_.loop};
};

}  // namespace lifeboat::queue

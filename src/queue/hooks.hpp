#pragma once

#include <set>
#include <string>

#include "aws/auto_scaling.hpp"
#include "queue/hook_plan.hpp"
#include "queue/ledger.hpp"
#include "queue/services.hpp"
#include "runtime/backoff.hpp"
#include "runtime/batcher.hpp"

namespace lifeboat::queue {

// Sees each lifecycle hook through to its outcome, whether it came in a message or was left by an earlier leader.
class Hooks : Pinned {
 public:
  Hooks(const Services& services, const std::string& ledger_namespace, const std::string& ledger_name);

  void take(const Event& event);
  // Whether the hook no longer depends on its message. Instances::await_change tells when that may have changed.
  [[nodiscard]] bool is_safe(const Event& event) const;

 private:
  using Times = aws::Answer<std::map<std::string, aws::HookTimes>>;
  struct Tended : HookState {
    Backoff describe_pauses{2s, 1min};
    Backoff heartbeat_pauses{500ms, 5s};
    Backoff complete_pauses{500ms, 30s};
  };

  void adopt_from(const Node& node);
  Task<> tend(Event event);
  void catch_up(HookState& state) const;
  [[nodiscard]] bool is_free(const Event& event) const;
  Task<> take_step(HookStep step, Tended& hook);
  Task<> describe(Tended& hook);
  Task<> beat(Tended& hook);
  Task<> complete(Tended& hook);
  void close(Event& event, std::string_view how, const Announcement& announcement);
  void welcome_back(const Event& launch);
  Task<std::vector<Times>> describe_groups(std::vector<std::string> groups);

  Services services_;
  std::set<std::string> open_;
  Recent closed_;
  Ledger ledger_;
  Batcher<std::string, Times> descriptions_;
  Listeners<Node>::Subscription subscription_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::queue

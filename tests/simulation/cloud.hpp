#pragma once

#include <deque>

#include "queue.hpp"
#include "scenario.hpp"

namespace lifeboat::simulation {

// The default of --node-termination-grace-period.
constexpr Duration unstated_deadline = 2min;

// A lifecycle action that holds an instance.
struct OpenHook {
  // AWS allows 100 timeouts. This is enough for a drain to have to wait its turn, and lets a run reach it.
  static constexpr Seconds limit = 14min;

  std::string name;  // "launch" or "terminate".
  std::string token;
  Time started;
  Time renewed;
  Cause* cause = nullptr;
};

struct Instance {
  std::string id;
  std::string node;
  std::string group = "group";
  int number = 0;
  std::string state = "running";
  Time launched;
  Time joins;
  std::optional<Time> silent_since;  // Its kubelet and its pods have stopped.
  int boots = 1;
  Time booted;
  std::string sickness;      // As the variant of the happening.
  bool needs_patch = false;  // Its Node's condition says so.
  bool is_scaled_in = false;
  bool is_replaced = true;  // When it ends: by its group, or by its Machine's owner.
  std::optional<OpenHook> hook;
  // What its metadata service says, by path.
  std::map<std::string, std::string> metadata;
  std::optional<Time> last_off;  // When EC2 or its BMC last had it as off, now included.

  [[nodiscard]] bool is_ending() const { return state == "shutting-down" || state == "terminated"; }
};

// EC2 and one Auto Scaling group: what happens to instances, and how it is announced.
class Cloud : NonCopyable {
 public:
  struct Witness {
    std::function<void()> on_change;
    std::function<void(const Cause&)> on_deadline;
    std::function<void(const Instance&)> on_hook_lapsing;
    std::function<void(Instance&)> on_reboot;
  };

  Cloud(Timeline& timeline, const Scenario& scenario, Facts& facts);

  Instance& launch(Duration time_to_join);
  Instance* find(std::string_view id);
  [[nodiscard]] const Instance& instance_of(std::string_view node) const;

  // Returns null if it is being reclaimed already.
  Cause* reclaim(Instance& instance, Seconds notice);
  void advise_rebalance(Instance& instance);
  void schedule_maintenance(Instance& instance, Seconds notice, const std::string& outcome);
  void scale_in(Instance& instance);
  void cut_power(Instance& instance, bool is_seen_by_ec2);
  // Through its BMC, which EC2 does not see. A person starts it again later.
  void fence(Instance& instance);
  void start(Instance& instance);
  void reboot(Instance& instance);
  void terminate(Instance& instance);
  void close_hook(Instance& instance);
  void send_foreign_messages();

  std::deque<Instance> instances;
  Instance foreign{.id = "i-foreign",
                   .group = "theirs",
                   .hook = OpenHook{.name = "terminate", .token = "theirs"}};  // Another cluster's.
  Queue queue;
  Witness witness;

 private:
  Cause& add_cause(const Instance& instance, std::string kind, std::optional<Time> deadline);
  void emit_event(const Instance& instance, std::string_view type, json::object detail, Cause* cause,
                  Duration age = 0s);
  void state_event(Instance& instance, std::string state);
  void hook_event(const Instance& instance, Cause* cause);
  void open_hook(Instance& instance, std::string name, Cause* cause);
  void time_hook(Instance& instance, const std::string& token);

  Timeline& timeline_;
  const Scenario& scenario_;
  Facts& facts_;
  int events_ = 0;
};

}  // namespace lifeboat::simulation

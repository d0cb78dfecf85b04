#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/notices/listing.hpp"
#include "engine/node/constraint_reader.hpp"
#include "engine/node/dry_run_log.hpp"
#include "engine/node/node_mutation.hpp"
#include "engine/node/node_writer.hpp"
#include "engine/node/webhook_dispatcher.hpp"
#include "engine/pods/drain.hpp"
#include "engine/pods/leave_by_annotator.hpp"
#include "engine/pods/placeholders.hpp"
#include "engine/pods/replica_counter.hpp"
#include "engine/watches/other_evacuator.hpp"

// The shell around plan(), for one node. On every change it gathers what is known, plans, and starts what the plan asks
// for. It keeps nothing that matters: a new one, in this process or another, carries on from the Node.
namespace lifeboat::engine {

struct Mode {
  bool report_only = false;
  bool paced = false;  // A drain that can wait does so until admit().
  // The process has just started or come to lead, so a record in its name may be from when it had other flags.
  bool is_starting = false;
  bool leaves_when_drained = false;  // It will not be there to follow the workloads, so it does not begin to.
};

class Evacuator : NonCopyable {
 public:
  // How this process came to have the node, or to stand by, and who else had it.
  struct HandoverState {
    Handover handover = Handover::Unclaimed;
    std::optional<EvacuatorId> other;

    bool operator==(const HandoverState&) const = default;
  };

  Evacuator(const Services& services, std::string node_name, Log log, Mode mode, std::function<void()> on_planned = {});

  // The latest word from a source in this process. Its notices are stored in the same patch as the cordon.
  void take(Listing listing);
  // As Evacuations::amend.
  void mutate(std::string key, NodeMutation mutation);
  // The same for a change that is made whenever it applies, before any other.
  void always_mutate(NodeMutation mutation) { standing_mutation_ = std::move(mutation); }
  // Admission's answer.
  void admit();
  void hold(Hold hold);
  void note_power(Power power);
  // As NodeSnapshot::expected_holder.
  void expect_holder(std::optional<NodeOwner> controller);
  // Whether another node waits for this one's workloads, which are then followed whoever has the node.
  void set_awaited(bool is_awaited);
  // For when the Node has gone, and no claim to a webhook can be stored on it any more.
  void post_held_webhooks() { webhooks_.post_what_is_held(); }
  // The Node has changed.
  void wake() { context_.wake(); }
  void emit_event(const KubeEvent& kube_event) const { context_.emit_event(kube_event); }

  // As of the last plan. The first two are empty before there is one.
  [[nodiscard]] std::optional<DrainState> drain_state() const { return drain_state_; }
  [[nodiscard]] const std::optional<HandoverState>& handover_state() const { return handover_state_; }
  [[nodiscard]] const std::vector<Blocker>& blockers() const { return blockers_; }
  [[nodiscard]] const Settling& settling() const { return settling_; }
  [[nodiscard]] bool has_settled() const { return has_settled_; }
  // The Node may not show them all yet.
  [[nodiscard]] HurtPods hurt() const { return drain_ ? drain_->hurt() : HurtPods{}; }
  // Whether it has something to store that the Node does not show yet.
  [[nodiscard]] bool has_unsaved_work() const {
    return !mutations_.empty() || writer_->is_busy() || (leave_by_ && leave_by_->is_removing());
  }
  // Nor is a plan due, which is what follows one write with the next.
  [[nodiscard]] bool is_at_rest() const { return !has_unsaved_work() && !context_.is_woken(); }

 private:
  // What has been decided but not yet stored. It keeps the times of a drain steady while patches fail.
  struct Unsaved {
    std::string node_uid;
    std::vector<Notice> notices;
    std::optional<Progress> progress;
    std::optional<Settling> settling;
    std::optional<Time> stored_start;  // Of the drain that the Node showed then.
  };

  Task<> run();
  std::optional<Instant> step();
  void start_over();
  void drop_parts();
  std::optional<Time> look_at(const Node& stored, Time now);
  void forget_what_is_outdated(const Node& stored);
  void report_new_unreadable(const Node& stored);
  void add_what_is_unsaved(Node& node, const Node& stored, Time now);
  NodeSnapshot gather(const Node& stored, Time now);
  void remember(const Node& stored, const Plan& plan, Time now);
  void keep_slot_until_stored(const Node& stored, const Plan& plan);
  void note_handover_state(const NodeSnapshot& snapshot, const Plan& plan);
  void pace_polling(const Node* stored);
  void act(const Node& stored, const Plan& plan);
  void count_replicas(const Plan& plan);
  void make_room(const NodeSnapshot& snapshot, const Plan& plan);

  NodeContext context_;
  Mode mode_;
  std::function<void()> on_planned_;

  // What others have told it.
  std::map<std::string, Listing> listings_;
  std::map<std::string, NodeMutation> mutations_;
  NodeMutation standing_mutation_;
  bool admitted_ = false;
  std::optional<Hold> unsaved_hold_;
  Power power_ = Power::Unknown;
  std::optional<NodeOwner> expected_holder_;
  bool is_awaited_ = false;

  // What it remembers of the last plan.
  bool is_restarted_;
  std::optional<Time> draining_since_;
  std::optional<DrainState> drain_state_;
  std::optional<HandoverState> handover_state_;
  TakeoverTimer takeover_timer_;
  StallTimer stall_timer_;
  std::vector<Blocker> blockers_;
  Settling settling_;
  bool has_settled_ = false;
  Unsaved unsaved_;
  std::vector<KubeEvent> unreadable_;
  kube::Reflector::Interest interest_;
  kube::ClusterClock::Countdown countdown_;

  OtherEvacuator other_;
  ConstraintReader constraint_reader_{context_};
  DryRunLog dry_run_log_;
  WebhookDispatcher webhooks_;
  std::optional<NodeWriter> writer_;  // Always there, but made anew after a failure.
  std::optional<Drain> drain_;
  // Most drains need none of these.
  CountPhase counting_ = CountPhase::Before;
  std::unique_ptr<ReplicaCounter> counter_;
  std::unique_ptr<Placeholders> placeholders_;
  std::unique_ptr<LeaveByAnnotator> leave_by_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::engine

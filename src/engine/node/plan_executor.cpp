#include "engine/node/plan_executor.hpp"

#include <algorithm>

#include "core/report/events.hpp"
#include "engine/node/node_writer.hpp"
#include "engine/node/webhook_dispatcher.hpp"
#include "engine/pods/leave_by_annotator.hpp"
#include "engine/pods/placeholders.hpp"
#include "engine/pods/surroundings_reader.hpp"

namespace lifeboat::engine {
namespace {

class LiveExecutor final : public PlanExecutor {
 public:
  explicit LiveExecutor(NodeContext& context)
      : PlanExecutor(context),
        webhooks_(context),
        writer_(std::in_place, context),
        surroundings_(std::in_place, context) {}

  void describe(NodeSnapshot& snapshot) override {
    snapshot.extra_marks_refused = writer_->extra_marks_refused();
    snapshot.is_leave_by_removed = leave_by_ && leave_by_->is_removed();
    webhooks_.note_sent(snapshot.node, context_.services.client.now());
    if (drain_) {
      drain_->describe(snapshot);
    }
    surroundings_->describe(snapshot);
    if (snapshot.workload && placeholders_) {
      placeholders_->describe(*snapshot.workload);
    }
  }

  void reset() override {
    PlanExecutor::reset();
    surroundings_.emplace(context_);
    placeholders_.reset();
    leave_by_.reset();
    writer_.emplace(context_);
  }

  void post_held_webhooks() override { webhooks_.post_what_is_held(); }

  [[nodiscard]] Status status() const override {
    return {.is_writing = writer_->is_busy(),
            .has_unsaved_work = writer_->is_busy() || (leave_by_ && leave_by_->is_removing()),
            .next_look = writer_->next_look(),
            .write_error = writer_->lasting_refusal()};
  }

 private:
  void execute(const Node& stored, const NodeSnapshot& snapshot, const Plan& plan, Time now) override {
    report_handover(snapshot, plan);
    measure_progress(context_.services.client.metrics(), snapshot.progress, plan);
    webhooks_.dispatch(stored, snapshot, plan, now);
    if (context_.mode.report_only) {
      writer_->write_through_status(stored, plan.node);
      return;
    }
    std::ranges::for_each(plan.events, [this](const KubeEvent& each) { context_.emit_event(each); });
    surroundings_->follow(snapshot, plan);
    if (plan.drains()) {
      drain_->carry_out(plan, plan.is_ours() && writer_->lets_evictions_go(stored, plan));
      surroundings_->note_evictions(snapshot, plan);
    }
    if (!leave_by_ && (!plan.pods.leave_by.empty() || plan.removes_leave_by)) {
      leave_by_ = std::make_unique<LeaveByAnnotator>(context_);
    }
    if (leave_by_) {
      leave_by_->carry_out(stored, plan);
    }
    // The first eviction needs the pods anyway, and with their number in it the condition need not be written twice.
    std::optional<Node> without_conditions;
    if (plan.drains() && drain_->pods_expected_by()) {
      without_conditions.emplace(plan.node).conditions = stored.conditions;
    }
    writer_->write(stored, without_conditions ? *without_conditions : plan.node,
                   plan.resolved.soonest_end.value_or(Time::max()));
    make_room(snapshot, plan);
  }

  void report_handover(const NodeSnapshot& snapshot, const Plan& plan) {
    const EvacuatorPolicy& policy = context_.services.policy;
    const NodeOwner* holder = snapshot.holder();
    const bool is_anothers = holder != nullptr && !holder->evacuator.is(policy.self);
    const HandoverState handover_state{.handover = plan.handover,
                                       .other = is_anothers ? std::optional(holder->evacuator) : std::nullopt};
    std::optional<HandoverState>& known = context_.handover_state;
    const bool keeps_node = known && known->handover != Handover::StandBy && plan.handover == Handover::AlreadyOurs;
    if (known == handover_state || keeps_node || (!plan.is_ours() && plan.takeover_timer.takes_over())) {
      return;
    }
    known = handover_state;
    // A command says it in its own output, and an agent that only reports is no evacuator.
    if (handover_state.other && policy.self.role != Role::Command && !context_.mode.report_only) {
      context_.emit_event(plan.is_ours() ? takeover_event(handover_state.handover, *handover_state.other)
                                         : standing_by_event(policy.self, *handover_state.other, "drain"));
    }
  }

  void make_room(const NodeSnapshot& snapshot, const Plan& plan) {
    if (!plan.makes_room_ahead && (!plan.drains() || !plan.window.make_room || plan.progress.finished)) {
      placeholders_.reset();
      return;
    }
    if (!placeholders_) {
      placeholders_ = std::make_unique<Placeholders>(context_);
      context_.wake();
    }
    placeholders_->carry_out(plan, snapshot.workload ? &snapshot.workload->pods : nullptr);
  }

  WebhookDispatcher webhooks_;
  std::optional<NodeWriter> writer_;                // Always there, but made anew after a failure.
  std::optional<SurroundingsReader> surroundings_;  // The same.
  // Most drains need none of these.
  std::unique_ptr<Placeholders> placeholders_;
  std::unique_ptr<LeaveByAnnotator> leave_by_;
};

}  // namespace

void PlanExecutor::carry_out(const Node& stored, const NodeSnapshot& snapshot, const Plan& plan, Time now) {
  if (plan.drains() && !drain_) {
    drain_.emplace(context_);
    context_.services.reporter.drain_began(context_.log, stored, plan.resolved.causes.front());
  }
  execute(stored, snapshot, plan, now);
  if (!plan.drains()) {
    drain_.reset();
  }
}

std::unique_ptr<PlanExecutor> make_live_executor(NodeContext& context) {
  return std::make_unique<LiveExecutor>(context);
}

}  // namespace lifeboat::engine

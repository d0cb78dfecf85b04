#pragma once

#include <functional>

#include "engine/node/constraint_reader.hpp"
#include "engine/node/pending_changes.hpp"
#include "engine/node/plan_executor.hpp"
#include "engine/watches/shared_caches.hpp"

// The loop around plan(), for one node: on every change it gathers what is known, plans, and hands the plan to its
// executor. It keeps nothing that matters: a new one, in this process or another, carries on from the Node.
namespace lifeboat::engine {

class Evacuator : NonCopyable {
 public:
  Evacuator(
      const Services& services, std::string node_name, Log log, Mode mode, std::function<void()> on_planned = [] {});

  // The latest listing of a source in this process. Its notices are stored in the same patch as the cordon.
  void take(Listing listing);
  // The mutation is applied to every plan until the Node shows it. It replaces one with the same key.
  void mutate(std::string key, NodeMutation mutation);
  void always_mutate(NodeMutation mutation) { pending_.always_apply(std::move(mutation)); }
  // Admission's answers.
  // No pod of a gang goes until `gang_nodes` are cordoned too.
  void admit(std::set<std::string> gang_nodes);
  void hold(Hold hold);
  void note_power(Power power) { set(state_.power, power); }
  // For a command: the controller that should take the node on, if one leads.
  void expect_holder(const std::optional<NodeOwner>& controller) { set(state_.expected_holder, controller); }
  void set_awaited(bool is_awaited) { set(context_.is_awaited, is_awaited); }
  void post_held_webhooks() { executor_->post_held_webhooks(); }
  // The Node has changed.
  void wake() { context_.wake(); }
  void emit_event(const KubeEvent& kube_event) const { context_.emit_event(kube_event); }

  // As of the last plan. The first two are empty before there is one.
  [[nodiscard]] const std::optional<DrainState>& drain_state() const { return last_.drain_state; }
  [[nodiscard]] const std::optional<HandoverState>& handover_state() const { return context_.handover_state; }
  [[nodiscard]] const std::vector<Blocker>& blockers() const { return last_.blockers; }
  [[nodiscard]] const Settling& settling() const { return *last_.settling; }
  // The Node may not show them all yet.
  [[nodiscard]] const WorkloadHistories& workloads() const { return state_.workloads; }
  [[nodiscard]] HurtPods hurt() const { return executor_->drain() ? executor_->drain()->hurt() : HurtPods{}; }
  // Null unless the node is to be drained.
  [[nodiscard]] const NodePods* pods() const { return executor_->drain() ? &executor_->drain()->pods() : nullptr; }
  [[nodiscard]] const PendingChanges& pending() const { return pending_; }
  // Whether it has something to store that the Node does not show yet.
  [[nodiscard]] bool has_unsaved_work() const {
    return pending_.has_mutations() || executor_->status().has_unsaved_work;
  }
  // It has no unsaved work, and no plan is due that could lead to some.
  [[nodiscard]] bool is_at_rest() const { return !has_unsaved_work() && !context_.is_woken(); }

 private:
  struct LastPlan {
    std::optional<DrainState> drain_state;
    std::vector<Blocker> blockers;
    std::shared_ptr<const Settling> settling = std::make_shared<Settling>();
    std::vector<KubeEvent> unreadable;
  };

  template <class T>
  void set(T& input, const T& value) {
    if (std::exchange(input, value) != value) {
      wake();
    }
  }

  Task<> run();
  std::optional<Instant> step();
  void start_over();
  std::optional<Time> look_at(const Node& stored, Time now);
  NodeSnapshot gather(const Node& stored, Time now);
  void remember(const Node& stored, const Plan& plan, Time now);
  void pace_polling(const Node* stored);

  NodeContext context_;
  std::function<void()> on_planned_;
  PendingChanges pending_;
  EvacuatorState state_;
  LastPlan last_;
  std::set<std::string> gang_nodes_;
  kube::Reflector::Interest interest_;
  kube::ClusterClock::Countdown countdown_;
  OwnerLiveness other_;
  ConstraintReader constraint_reader_{context_};
  std::unique_ptr<PlanExecutor> executor_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::engine

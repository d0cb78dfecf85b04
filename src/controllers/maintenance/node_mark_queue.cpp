#include "controllers/maintenance/node_mark_queue.hpp"

#include "store/node_patch.hpp"

namespace lifeboat::maintenance {
namespace {

constexpr std::size_t max_at_a_time = 256;
constexpr Duration longest_wait_for_taints = 1min;

bool is_our_taint(const Taint& taint) { return taint.key == leaving_taint_key && taint.value == awaits_maintenance; }

// The cordon takes the taint off in the same patch, and a second patch would only conflict with that.
bool has_taint_to_remove(const Node& node) {
  const bool awaits_cordon = node.maintenance_under_way() != nullptr && !node.is_being_drained();
  return !awaits_cordon && std::ranges::any_of(node.taints, is_our_taint);
}

// A new Node object has no conditions at first, which says nothing.
bool has_passed(const Maintenance& maintenance, const Node& node) {
  return maintenance.is_reported_on(node) && !maintenance.cause_on(node);
}

// A gate can flap, and each change would be a write to every node. So it leaves the taints as they are.
bool is_at_rest(const PoolReport& report) {
  const std::optional<Hold>& hold = report.admission.hold;
  return hold && hold->reason != HoldReason::Gate &&
         (report.admission.is_stopped || hold->reason == HoldReason::Paused);
}

// Each with whether it is to get the taint, and not only keep it.
std::map<std::string_view, bool> waiting_nodes(const NodeMarkQueue::Needs& needs) {
  std::map<std::string_view, bool> waiting;
  for (const PoolReport& report : needs.reports) {
    const bool adds = needs.moving.contains(report.maintenance->uid) && report.due.size() + report.under_way.size() > 1;
    for (const Node* node : is_at_rest(report) ? std::vector<const Node*>{} : report.due) {
      waiting[node->name] |= adds;
    }
  }
  return waiting;
}

bool is_failure_moot(const Operation& operation, const Maintenance& maintenance, const Node& node) {
  return maintenance.tries_again(operation) && has_passed(maintenance, node) && !operation.wants_retry;
}

bool has_cause_ended(const Operation& operation, const Maintenance& maintenance, const Node& node) {
  return operation.phase == Operation::Phase::Done &&
         (operation.registered_again ? has_passed(maintenance, node) : operation.cause && !maintenance.cause_on(node));
}

}  // namespace

void NodeMarkQueue::follow(const Needs& needs) {
  const std::map<std::string_view, bool> waiting = waiting_nodes(needs);
  std::map<std::string_view, const Maintenance*> open;
  for (const PoolReport& report : needs.reports) {
    open[report.maintenance->uid] = report.maintenance;
  }
  const std::map<std::string, NodeMarks> before = std::exchange(marks_, {});
  bool taints = false;
  for (const auto& [name, node] : services_.nodes.items()) {
    NodeMarks marks;
    const auto found = waiting.find(name);
    if (found == waiting.end() && needs.keeps_taints && has_taint_to_remove(node)) {
      marks.taint = false;
    } else if (found != waiting.end() && found->second && !node.unschedulable && !node.has_taint(leaving_taint_key)) {
      marks.taint = true;
      taints = true;
    }
    for (const Operation& operation : node.maintenances()) {
      const Maintenance* maintenance = value_at(open, operation.uid);
      if (maintenance == nullptr ? needs.is_spent(operation) : is_failure_moot(operation, *maintenance, node)) {
        marks.spent.push_back(operation);
      } else if (maintenance != nullptr && has_cause_ended(operation, *maintenance, node)) {
        marks.without_cause.push_back(operation);
      }
    }
    if ((marks.taint || !marks.spent.empty() || !marks.without_cause.empty()) && marks_.size() < max_at_a_time) {
      marks_.emplace(name, std::move(marks));
      if (!before.contains(name)) {
        work_.add(name);
      }
    }
  }
  tainting_since_ = taints ? std::optional(tainting_since_.value_or(services_.loop.now())) : std::nullopt;
}

bool NodeMarkQueue::is_tainting() const {
  return tainting_since_ && !was_refused_ && services_.loop.now() < *tainting_since_ + longest_wait_for_taints;
}

Task<WorkQueue::Pass> NodeMarkQueue::reconcile(std::string node_name) {
  const Node* node = services_.nodes.find(node_name);
  const auto marks = marks_.find(node_name);
  if (node == nullptr || marks == marks_.end() || !services_.effects.permit("mark the nodes of a Maintenance")) {
    co_return std::nullopt;
  }
  Node wanted = *node;
  if (marks->second.taint == false) {
    std::erase_if(wanted.taints, is_our_taint);
  } else if (marks->second.taint && !node->unschedulable && !node->has_taint(leaving_taint_key)) {
    wanted.taints.push_back({.key = std::string(leaving_taint_key),
                             .value = std::string(awaits_maintenance),
                             .effect = "PreferNoSchedule"});
  }
  std::erase_if(wanted.operations,
                [&](const Operation& each) { return std::ranges::count(marks->second.spent, each) > 0; });
  for (Operation& operation : wanted.operations) {
    if (std::ranges::count(marks->second.without_cause, operation) > 0) {
      operation.cause.reset();
      operation.registered_again.reset();
    }
  }
  auto call = store::patch_marks(*node, wanted);
  if (!call) {
    co_return 1s;
  }
  call->priority.purpose = kube::Purpose::Event;
  const auto reply = co_await services_.client.call(*call);
  was_refused_ = !reply && reply.error().is_refusal();
  if (reply) {
    failures_.resolve();
    services_.nodes.update_from_response(JsonView(*reply));
    co_return 1s;  // By then the Node needs no more marks, or new ones.
  }
  if (reply.error().code != 409 && reply.error().code != 404) {
    failures_.report(reply.error().text());
  }
  co_return fail("{}", reply.error().text());
}

}  // namespace lifeboat::maintenance

#include "core/maintenance/record_plan.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace lifeboat {
namespace {

// A kubelet that replaces its own Node object does so within this. One that is later still gets its operation back.
constexpr Duration time_to_register_again = 15s;
constexpr std::size_t max_done_without_node = 1000;

class RecordPlanner {
 public:
  RecordPlanner(const Maintenance& maintenance, const ClusterView& cluster, const ReplacementStates& replacements,
                RequeueClock& clock)
      : maintenance_(maintenance), cluster_(cluster), replacements_(replacements), clock_(clock) {}

  RecordPlan plan() && {
    const NodeRecords& stored = maintenance_.records;
    plan_.records = {.done = stored.done, .last_done = stored.last_done};
    for (const NodeView& view : cluster_.nodes) {
      if (const Operation* operation = view.node->find_operation(maintenance_.uid)) {
        follow_live(view, *operation);
      } else if (maintenance_.is_standing() && view.node->created >= maintenance_.created &&
                 stored.done.contains(view.node->name)) {
        resume(*view.node, {.kind = Operation::Kind::Maintenance, .phase = Operation::Phase::Done});
      }
    }
    for (const NodeRecord& record : stored.open) {
      const Node* node = find_node(record.name);
      if (node == nullptr || (node->uid != record.node_uid && node->find_operation(maintenance_.uid) == nullptr)) {
        follow_gone(record, node);
      }
    }
    if (maintenance_.is_standing() && stored.done.size() > cluster_.nodes.size() + max_done_without_node) {
      std::erase_if(plan_.records.done, [this](const std::string& name) { return find_node(name) == nullptr; });
    }
    std::ranges::sort(plan_.records.open, {}, &NodeRecord::name);
    return std::move(plan_);
  }

 private:
  [[nodiscard]] const Node* find_node(const std::string& name) const {
    const auto found = std::ranges::lower_bound(cluster_.nodes, name, {},
                                                [](const NodeView& each) -> const auto& { return each.node->name; });
    return found != cluster_.nodes.end() && found->node->name == name ? found->node : nullptr;
  }

  void follow_live(const NodeView& view, const Operation& operation) {
    const Node& node = *view.node;
    const bool is_done = operation.phase == Operation::Phase::Done && !operation.is_skipped;
    if (is_done) {
      plan_.records.last_done =
          std::max(plan_.records.last_done, std::min(operation.ended, std::optional(clock_.now())));
    }
    if (is_done && (!maintenance_.is_standing() ||
                    ((operation.cause || operation.registered_again) && !maintenance_.replaces()))) {
      plan_.records.done.insert(node.name);
    } else {
      plan_.records.done.erase(node.name);
    }
    if (operation.is_touched || (operation.is_at_steps() && !operation.step->traits().only_marks) ||
        (operation.is_skipped && !maintenance_.is_standing())) {
      add_record(view, operation);
    }
  }

  void add_record(const NodeView& view, const Operation& operation) {
    const Node& node = *view.node;
    NodeRecord record{.name = node.name,
                      .node_uid = node.uid,
                      .provider_id = excerpt(node.provider_id, 512),
                      .is_control_plane = view.is_control_plane(),
                      .operation = operation};
    record.operation.uid.clear();
    record.operation.stored.clear();
    if (record.is_replaced()) {
      // A Machine can go before its Node does.
      const NodeRecord* earlier = find_by(maintenance_.records.open, node.name, &NodeRecord::name);
      record.owner = view.machine.owner.empty() && earlier != nullptr ? earlier->owner : view.machine.owner;
      if (node.record) {
        record.settling = {.workloads = node.record->settling.workloads,
                           .drain_began = node.record->settling.drain_began};
      }
    }
    if (operation.awaits_surge()) {
      plan_.surges[node.name] = why_not_replaced(record);
    }
    plan_.records.open.push_back(std::move(record));
  }

  void resume(const Node& node, Operation operation) {
    operation.uid = maintenance_.uid;
    operation.spec_name = maintenance_.name;
    operation.registered_again = clock_.now();
    operation.back_since.reset();
    if (operation.until) {
      operation.until = std::max(*operation.until, clock_.now() + operation.return_timeout);
    }
    plan_.resumed.insert_or_assign(node.name, std::move(operation));
  }

  static bool is_same_machine(const NodeRecord& record, const Node& node) {
    return record.provider_id.empty() || node.provider_id.empty() ||
           machine_key(record.provider_id) == machine_key(node.provider_id);
  }

  void follow_gone(NodeRecord record, const Node* namesake) {
    using enum GoneNode::State;
    const Operation& operation = record.operation;
    record.gone = record.gone.value_or(clock_.now());
    GoneNode gone{.name = record.name, .is_control_plane = record.is_control_plane, .since = *record.gone};
    const std::string step = operation.step ? "the step " + operation.step->name : "a step";
    if (namesake != nullptr && !record.is_replaced() && is_same_machine(record, *namesake)) {
      resume(*namesake, operation);
      gone.message = "it has registered again";
    } else if (operation.is_skipped) {
      if (maintenance_.is_standing()) {
        return;
      }
      gone.state = Skipped;
    } else if (operation.phase == Operation::Phase::Settling || operation.phase == Operation::Phase::Held) {
      finish(record);  // It had taken all its steps, and been verified.
      return;
    } else if (record.is_replaced()) {
      const std::string why = why_not_replaced(record);
      if (why.empty()) {
        finish(record);
        return;
      }
      // A new leader has to look before it can say that there is none.
      gone.state =
          replacements_.contains(record.name) && clock_.reached_or_requeue(gone.since + operation.return_timeout)
              ? Failed
              : Replaced;
      gone.message = gone.state == Failed
                         ? fmt::format("it is gone, and after {} {}", format_duration(operation.return_timeout), why)
                         : why;
    } else {
      const bool has_failed = operation.phase == Operation::Phase::Failed;
      gone.state = has_failed || clock_.reached_or_requeue(gone.since + time_to_register_again) ? Failed : Awaited;
      gone.message = fmt::format("its Node was deleted after {}{}", step, has_failed ? ": " + operation.failure : "");
    }
    plan_.gone.push_back(std::move(gone));
    plan_.records.open.push_back(std::move(record));
  }

  void finish(const NodeRecord& record) {
    plan_.records.last_done = clock_.now();
    if (!maintenance_.is_standing()) {
      plan_.records.done.insert(record.name);
    }
  }

  [[nodiscard]] std::string why_not_replaced(const NodeRecord& record) const {
    const ReplacementState* state = find_value(replacements_, record.name);
    if (state == nullptr) {
      return "its replacement has yet to be looked for";
    }
    if (!state->error.empty()) {
      return "its replacement cannot be looked for: " + state->error;
    }
    const GroupSize& group = state->group;
    if (group.wanted > group.present) {
      return fmt::format("{} wants {}, and has {} Ready", group.owner, count_of(*group.wanted, "node"), group.present);
    }
    // Where the owner cannot be read, only a new node is evidence.
    if (const auto awaited = std::ranges::count_if(maintenance_.records.open, &NodeRecord::awaits_replacement);
        !group.wanted && std::cmp_less(group.joined, std::max(awaited, 1Z))) {
      if (const std::size_t present = count_pool(record); present < maintenance_.pool_size) {
        return fmt::format("the pool had {}, and has {} Ready", count_of(maintenance_.pool_size, "node"), present);
      }
    }
    return state->unsettled.empty() ? "" : "its workloads are not Ready yet: " + state->unsettled;
  }

  [[nodiscard]] std::size_t count_pool(const NodeRecord& record) const {
    GroupSize pool;
    for (const NodeView& view : cluster_.nodes) {
      if (const Operation* operation = view.node->find_operation(maintenance_.uid);
          maintenance_.selects(*view.node) &&
          (operation == nullptr || !operation->has_taken(&StepTraits::terminates))) {
        pool.count(view.node, record.operation.began);
      }
    }
    return pool.present;
  }

  const Maintenance& maintenance_;
  const ClusterView& cluster_;
  const ReplacementStates& replacements_;
  RequeueClock& clock_;
  RecordPlan plan_;
};

}  // namespace

RecordPlan plan_records(const Maintenance& maintenance, const ClusterView& cluster,
                        const ReplacementStates& replacements, RequeueClock& clock) {
  return RecordPlanner(maintenance, cluster, replacements, clock).plan();
}

}  // namespace lifeboat

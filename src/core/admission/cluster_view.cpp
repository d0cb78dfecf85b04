#include "core/admission/cluster_view.hpp"

#include <fmt/core.h>

#include "core/base/find.hpp"

namespace lifeboat {
namespace {

bool is_at_work(const Operation& operation, const Node& node, const DrainState& state) {
  if (!operation.is_at_steps()) {
    return operation.phase == Operation::Phase::Draining
               ? state.phase == DrainState::Phase::Cleared
               : operation.phase == Operation::Phase::Settling && !state.is_settling();
  }
  // The Node of a machine that has been terminated can stay for good.
  const bool is_terminated = operation.has_taken(&StepTraits::terminates) && node.record && node.record->machine_off;
  return !operation.step->traits().only_marks && !is_terminated;
}

}  // namespace

Activity NodeView::activity() const {
  if (state.phase == DrainState::Phase::Draining) {
    return Activity::Draining;
  }
  if (state.phase == DrainState::Phase::Waiting) {
    return state.is_settling() ? Activity::Settling : Activity::None;
  }
  if (const Operation* operation = node->operation_under_way();
      operation != nullptr && is_at_work(*operation, *node, state)) {
    return Activity::AtSteps;
  }
  if (state.is_settling()) {
    return Activity::Settling;
  }
  const bool is_marked =
      !node->busy_mark.empty() || node->is_being_upgraded || (node->external_drain && node->external_drain->is_busy);
  return is_marked && !node->is_being_drained() ? Activity::OtherTool : Activity::None;
}

std::optional<Hold> ClusterView::pause_on(const Node& node) const {
  const auto pause = hold_by_pause(pauses, node.labels);
  return pause ? pause : unreadable;
}

std::string ClusterView::control_plane_problem(const Node& node) const {
  const NodeView* other = find_pointer(nodes, [&](const NodeView& each) {
    return each.node->name != node.name && (!each.is_ready() || each.activity() != Activity::None) &&
           each.is_control_plane();
  });
  return other != nullptr ? fmt::format("control-plane node {} is down, or about to be", other->node->name) : "";
}

DrainState stored_drain_state(const Node& node) {
  DrainState state;
  if (node.is_being_drained()) {
    state.phase = node.progress().finished ? DrainState::Phase::Cleared : DrainState::Phase::Draining;
    state.is_stalled = node.record && node.record->remaining.is_stalled;
  } else if (const Notice* notice = node.batch_notice()) {
    state = {.phase = DrainState::Phase::Waiting, .rank = {.seen = notice->seen}};
  }
  return state;
}

std::string group_of(const Node& node, const std::vector<std::string>& labels, const MachineFacts& machine) {
  for (const LabelSet* each : {&node.labels, machine.labels}) {
    for (const std::string& label : labels) {
      if (const auto value = each != nullptr ? each->find(label) : std::nullopt) {
        return fmt::format("{}={}", label, *value);
      }
    }
  }
  return machine.group;
}

}  // namespace lifeboat

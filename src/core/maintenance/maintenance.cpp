#include "core/maintenance/maintenance.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/find.hpp"

namespace lifeboat {

bool Maintenance::only_reboots() const {
  return !steps.empty() && std::ranges::all_of(steps, [](const Step& each) { return each.kind == StepKind::Reboot; });
}

bool Maintenance::selects(const Node& node) const {
  return node.labels.match(selector) && (node_names.empty() || std::ranges::binary_search(node_names, node.name));
}

std::optional<Time> Maintenance::cause_on(const Node& node) const {
  std::optional<Time> latest;
  for (const HealthCondition& each : node.health) {
    if (std::ranges::any_of(
            when, [&](const auto& wanted) { return wanted.first == each.type && wanted.second == each.status; })) {
      latest = std::max(latest, std::optional(each.since));
    }
  }
  return latest;
}

bool Maintenance::is_due(const Node& node) const {
  const Operation* operation = node.find_operation(uid);
  if (!is_standing()) {
    return operation == nullptr;
  }
  const auto cause = cause_on(node);
  return cause && (operation == nullptr || (operation->phase == Operation::Phase::Done && operation->cause != cause));
}

const Step* Maintenance::find_step(const std::string& step_name) const {
  return find_pointer(steps, [&](const Step& each) { return each.name() == step_name; });
}

Operation begin_operation(const Maintenance& maintenance, const Node& node, std::size_t max_unavailable, Time now) {
  Operation operation{.kind = Operation::Kind::Maintenance,
                      .uid = maintenance.uid,
                      .spec_name = maintenance.name,
                      .phase = Operation::Phase::Draining,
                      .began = now,
                      .cause = maintenance.cause_on(node),
                      .reason = maintenance.reason,
                      .only_cordons = std::ranges::all_of(
                          maintenance.steps, [](const Step& each) { return each.kind == StepKind::Cordon; }),
                      .only_reboots = maintenance.only_reboots(),
                      .force = maintenance.force,
                      .makes_room = maintenance.makes_room,
                      .replaces_first = maintenance.replaces_first,
                      .was_cordoned = node.unschedulable,
                      .max_unavailable = max_unavailable,
                      .return_timeout = maintenance.return_timeout};
  std::ranges::transform(maintenance.steps, std::back_inserter(operation.steps_left), &Step::name);
  return operation;
}

std::string_view describe_phase(const Operation& operation) {
  return operation.is_at_steps() ? operation.step->traits().under_way : name_in(operation_phase_names, operation.phase);
}

}  // namespace lifeboat

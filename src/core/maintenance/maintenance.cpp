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

bool Maintenance::is_reported_on(const Node& node) const {
  return std::ranges::any_of(when, [&](const auto& wanted) {
    return std::ranges::count(node.health, wanted.first, &HealthCondition::type) > 0;
  });
}

bool Maintenance::is_due(const Node& node, RequeueClock& clock) const {
  constexpr Duration time_to_try_again = 1h;
  constexpr Duration time_to_report_again = 1h;
  const Operation* operation = node.find_operation(uid);
  if (operation != nullptr && operation->wants_retry && !operation->is_under_way()) {
    return true;
  }
  if (!is_standing()) {
    return operation == nullptr && !records.done.contains(node.name);
  }
  const auto cause = cause_on(node);
  if (!cause || operation == nullptr) {
    return cause.has_value();
  }
  if (tries_again(*operation)) {
    RequeueClock then(operation->ended.value_or(Time{}));
    const Time again =
        std::min(then.now() + time_to_try_again, window_state(windows, then).next_opening.value_or(Time::max()));
    return operation->cause != cause || clock.reached_or_requeue(again);
  }
  // A new Node object gets its old condition again, with a new time.
  const bool is_repeated = operation->registered_again && *cause <= *operation->registered_again + time_to_report_again;
  return operation->phase == Operation::Phase::Done && operation->cause != cause && !is_repeated;
}

const Step* Maintenance::find_step(const std::string& step_name) const {
  return find_pointer(steps, [&](const Step& each) { return each.name() == step_name; });
}

void take_steps_from(const Maintenance& maintenance, Operation& operation) {
  operation.steps_left = collect(maintenance.steps, &Step::name);
  operation.surges = operation.surges && maintenance.replaces() && maintenance.steps.size() == 1;
  operation.only_cordons = operation.surges || std::ranges::all_of(maintenance.steps, [](const Step& each) {
                             return each.kind == StepKind::Cordon;
                           });
  operation.only_reboots = maintenance.only_reboots();
  operation.force = maintenance.force;
}

Operation begin_operation(const Maintenance& maintenance, const Node& node, std::size_t max_unavailable, Time now,
                          MachineFacts::Surge surge) {
  using enum MachineFacts::Surge;
  Operation operation{.kind = Operation::Kind::Maintenance,
                      .uid = maintenance.uid,
                      .spec_name = maintenance.name,
                      .phase = Operation::Phase::Draining,
                      .began = now,
                      .cause = maintenance.cause_on(node),
                      .reason = maintenance.reason,
                      .makes_room = maintenance.makes_room.value_or(maintenance.replaces() && surge == ByPlaceholders),
                      .replaces_first = maintenance.replaces_first,
                      .surges = surge == ByDeletion && !node.is_control_plane(),
                      .was_cordoned = node.unschedulable,
                      .max_unavailable = max_unavailable,
                      .return_timeout = maintenance.return_timeout};
  const Operation* failed = node.find_operation(maintenance.uid);
  if (failed != nullptr && failed->wants_retry && !failed->reason.empty()) {
    operation.reason = failed->reason;
  }
  // On a retry the notice stays the same, so that a node which is half done takes no pod meanwhile.
  if (failed != nullptr && failed->holds_node()) {
    operation.began = failed->began;
    operation.is_touched = true;
    operation.system_pods = failed->system_pods;
  }
  take_steps_from(maintenance, operation);
  return operation;
}

std::string_view describe_phase(const Operation& operation) {
  return operation.is_at_steps() ? operation.step->traits().under_way : name_in(operation_phase_names, operation.phase);
}

}  // namespace lifeboat

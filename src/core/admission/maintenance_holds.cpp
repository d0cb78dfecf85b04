#include "core/admission/maintenance_holds.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lifeboat {
namespace {

using enum HoldReason;

std::optional<Hold> hold_on_all(const MaintenanceLoad& load) {
  if (!load.spec_error.empty()) {
    return Hold{InvalidSpec, load.spec_error};
  }
  if (load.failed > load.max_failures) {
    return Hold{Halted, fmt::format("{} failed, and maxFailures allows {}. `lifeboat restore NODE` clears a failure",
                                    count_of(load.failed, "node"), load.max_failures)};
  }
  if (load.paused) {
    return Hold{Paused, fmt::format("Maintenance {} is paused", load.name)};
  }
  return load.outside_window;
}

std::optional<Hold> by_limit(const MaintenanceLoad& load, const Node& node) {
  // A node that is cordoned already waits like any other, unless it would only be waiting for itself.
  const std::size_t own = load.requests.size() == 1 && node.unschedulable ? 1 : 0;
  if (load.unavailable.size() < load.max_unavailable + own) {
    return std::nullopt;
  }
  constexpr std::size_t max_shown = 5;
  std::vector<std::string> names = load.unavailable;
  names.resize(std::min(names.size(), max_shown));
  return load.settling.value_or(
      Hold{TooManyUnavailable, fmt::format("maxUnavailable is {}, with {} unavailable: {}", load.max_unavailable,
                                           count_of(load.unavailable.size(), "node"), join(names, ", "))});
}

std::optional<Hold> by_order(const MaintenanceLoad& load, const MaintenanceRequest& request) {
  for (const auto& [other, is_control_plane] : load.under_way) {
    if (request.is_control_plane || is_control_plane) {
      return Hold{ControlPlaneLimit, fmt::format("a control-plane node goes alone, and {} is under way", other->name)};
    }
    if (zone_of(*other) != zone_of(*request.node)) {
      return Hold{GroupLimit, fmt::format("the zone of node {} is finished first", other->name)};
    }
  }
  if (request.is_control_plane && !load.control_plane_problem.empty()) {
    return Hold{ControlPlane, load.control_plane_problem};
  }
  return std::nullopt;
}

}  // namespace

MaintenanceAdmission admit_maintenance(MaintenanceLoad load, const std::vector<Pause>& pauses,
                                       std::set<const Node*>& taken) {
  if (auto hold = hold_on_all(load)) {
    return {.hold = std::move(hold), .is_stopped = true};
  }
  MaintenanceAdmission admission;
  std::ranges::sort(load.requests, {}, [&](const MaintenanceRequest& each) {
    return std::tuple(each.is_control_plane, zone_of(*each.node) != load.latest_zone, each.order());
  });
  for (const MaintenanceRequest& each : load.requests) {
    if (auto pause = hold_by_pause(pauses, each.node->labels)) {
      admission.hold = admission.hold ? admission.hold : std::move(pause);
      continue;
    }
    if (taken.contains(each.node)) {
      continue;
    }
    auto hold = by_limit(load, *each.node);
    hold = hold ? hold : by_order(load, each);
    // It must not go ahead of a worker that is only paused.
    if (hold || (each.is_control_plane && admission.hold)) {
      admission.hold = hold ? std::move(hold) : admission.hold;
      break;
    }
    admission.nodes.push_back(each.node);
    load.unavailable.push_back(each.node->name);
    load.under_way.push_back(each);
  }
  admission.needs_hold_while = !admission.nodes.empty() || load.has_node_in_line;
  if (admission.needs_hold_while && load.gate) {
    return {.hold = load.gate, .is_stopped = true, .needs_hold_while = true};
  }
  taken.insert(admission.nodes.begin(), admission.nodes.end());
  return admission;
}

}  // namespace lifeboat

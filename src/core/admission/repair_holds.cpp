#include "core/admission/repair_holds.hpp"

#include "core/base/find.hpp"

namespace lifeboat {
namespace {

using enum HoldReason;

constexpr std::size_t smallest_zone_held = 3;

// Where policies overlap, the holds of each that finds the node unhealthy apply.
std::optional<Hold> by_policies(const RepairRequest& request, const RepairView& view) {
  auto hold = hold_by_pause(view.cluster.pauses, request.node->labels);
  set_if_empty(hold, view.policies.at(request.policy).hold());
  for (const std::string& other : request.other_policies) {
    set_if_empty(hold, view.policies.at(other).hold());
  }
  return hold;
}

std::optional<Hold> by_guards(const RepairRequest& request, const RepairView& view) {
  if (const std::string_view key = request.node->do_not_repair; !key.empty()) {
    return Hold{DoNotRepair, fmt::format("the Node is marked {}", key)};
  }
  if (request.node->is_being_upgraded) {
    return Hold{PlatformBusy, "OpenShift is updating the node"};
  }
  if (request.owner->guard) {
    return request.owner->guard;
  }
  return view.cluster.unreadable ? view.cluster.unreadable : view.unreadable;
}

// A node that somebody is working on looks just like a broken one.
std::optional<Hold> by_maintenance(const RepairRequest& request, const RepairView& /*view*/) {
  const Node& node = *request.node;
  if (node.has_notice(NoticeKind::Maintenance) || node.maintenance_under_way() != nullptr) {
    return Hold{InMaintenance, "a Maintenance has the node"};
  }
  if (!node.busy_mark.empty()) {
    return Hold{InMaintenance, fmt::format("the Node is marked {}", node.busy_mark)};
  }
  if (node.unschedulable && !(node.record && node.record->cordoned)) {
    return Hold{InMaintenance, "someone else has cordoned the node"};
  }
  const bool is_drained_by_hand = std::ranges::any_of(node.notices, [](const Notice& each) {
    return each.is_active() && each.kind == NoticeKind::Manual && (each.action >= Action::Cordon || !each.start);
  });
  return is_drained_by_hand ? std::optional(Hold{InMaintenance, "a person has asked for the node to be drained"})
                            : std::nullopt;
}

std::optional<Hold> by_control_plane(const RepairRequest& request, const RepairView& view) {
  if (!request.node->is_control_plane() && !request.owner->is_control_plane) {
    return std::nullopt;
  }
  const PolicyLoad& load = view.policies.at(request.policy);
  if (!load.policy->takes_control_plane) {
    return Hold{ControlPlane, fmt::format("it is a control-plane node, and RepairPolicy {} lacks controlPlane: true",
                                          request.policy)};
  }
  std::size_t others = 0;
  for (const auto& [other, is_unhealthy] : view.control_plane) {
    if (other == request.node) {
      continue;
    }
    ++others;
    if (is_unhealthy || other->unschedulable || other->is_deleted) {
      return Hold{ControlPlane, fmt::format("control-plane node {} is unhealthy or cordoned too", other->name)};
    }
  }
  if (others + 1 < load.control_planes_expected) {
    return Hold{ControlPlane, "the last control-plane node that was replaced has no successor yet"};
  }
  std::string problem = view.cluster.control_plane_problem(*request.node);
  set_if_empty(problem, request.owner->control_plane_problem);
  return problem.empty() ? std::nullopt : std::optional(Hold{ControlPlane, problem});
}

std::optional<Hold> by_steps(const RepairRequest& request, const RepairView& /*view*/) { return request.without_step; }

std::optional<Hold> hold_on_zone(const Node& node, const RepairView& view) {
  const auto found = view.zones.find(zone_of(node));
  if (found == view.zones.end() || found->first.empty()) {
    return std::nullopt;
  }
  const auto& [name, zone] = *found;
  if (zone.nodes < smallest_zone_held || zone.unhealthy * 2 <= zone.nodes) {
    return std::nullopt;
  }
  return Hold{ZoneUnhealthy,
              fmt::format("{} of the {} nodes in zone {} are unhealthy", zone.unhealthy, zone.nodes, name)};
}

std::optional<Hold> by_zone(const RepairRequest& request, const RepairView& view) {
  return hold_on_zone(*request.node, view);
}

// After an outage the nodes come back one by one, and the last would look like the only broken ones.
std::optional<Hold> by_recovery(const RepairRequest& request, const RepairView& /*view*/) {
  if (!request.recovering_until) {
    return std::nullopt;
  }
  return Hold{Recovering, "many nodes were unhealthy or Lifeboat was cut off, so it has until " +
                              format_whole_seconds(*request.recovering_until) + " to come back"};
}

std::optional<Hold> by_check(const RepairRequest& request, const RepairView& /*view*/) { return request.by_check; }

std::optional<Hold> by_backoff(const RepairRequest& request, const RepairView& /*view*/) {
  if (!request.backoff_until) {
    return std::nullopt;
  }
  return Hold{ReplacementsFailing, "it joined after a replacement and has failed too, so it waits until " +
                                       format_whole_seconds(*request.backoff_until)};
}

std::optional<Hold> by_concurrency(const RepairRequest& request, const RepairView& view) {
  const PolicyLoad& load = view.policies.at(request.policy);
  if (request.state == RepairRequest::State::UnderWay || load.repairing < load.policy->max_concurrent) {
    return std::nullopt;
  }
  return Hold{TooManyRepairs, fmt::format("maxConcurrent of RepairPolicy {} allows {} at a time", request.policy,
                                          count_of(load.policy->max_concurrent, "repair"))};
}

std::optional<Hold> hold_on_repair(const RepairRequest& request, const RepairView& view) {
  for (const auto check : {by_policies, by_guards, by_maintenance, by_control_plane, by_steps, by_zone, by_recovery,
                           by_backoff, by_check, by_concurrency}) {
    if (auto hold = check(request, view)) {
      return hold;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Hold> PolicyLoad::hold() const {
  if (!policy->spec_error.empty()) {
    return Hold{InvalidSpec, policy->spec_error};
  }
  if (policy->paused) {
    return Hold{Paused, fmt::format("RepairPolicy {} is paused", policy->name)};
  }
  if (!has_too_many_unhealthy()) {
    return std::nullopt;
  }
  return Hold{TooManyUnhealthy,
              fmt::format("{} of the {} of RepairPolicy {} are unhealthy, and maxUnhealthy allows {}", unhealthy,
                          count_of(nodes, "node"), policy->name, policy->max_unhealthy.rounded_up(nodes))};
}

bool is_short_circuited(const Node& node, const std::string& policy, const RepairView& view) {
  return view.policies.at(policy).has_too_many_unhealthy() || hold_on_zone(node, view);
}

std::map<std::string, Hold> admit_repairs(std::vector<RepairRequest> requests, RepairView& view) {
  std::map<std::string, Hold> holds;
  std::ranges::sort(requests, {},
                    [](const RepairRequest& each) { return std::tie(each.state, each.due, each.node->name); });
  for (const RepairRequest& each : requests) {
    PolicyLoad& load = view.policies.at(each.policy);
    if (auto hold = hold_on_repair(each, view)) {
      holds.emplace(each.node->name, std::move(*hold));
    } else if (each.state != RepairRequest::State::UnderWay && !load.policy->observes) {
      ++load.repairing;  // A repair that is only observed never ends, and would hide all that come after it.
    }
  }
  return holds;
}

}  // namespace lifeboat

#include "core/admission/admission.hpp"

#include <algorithm>
#include <tuple>

#include "core/admission/maintenance_holds.hpp"
#include "core/admission/repair_holds.hpp"
#include "core/base/result.hpp"

namespace lifeboat {
namespace {

bool is_control_plane(const DrainRequest& request) {
  return request.node->is_control_plane() || request.machine.is_control_plane;
}

// Every unfinished drain holds one, those that did not have to wait included.
class DrainSlots {
 public:
  DrainSlots(const FleetView& fleet, const Limits& limits) : fleet_(fleet), limits_(limits) {}

  // A drain that has stalled or is paused keeps its group's slot, since its node is out of use, but not the cluster's.
  void take(const DrainRequest& request) {
    const std::string group = group_of(*request.node, limits_, request.machine);
    taken_in_cluster_ += request.state.is_stalled || request.state.is_paused ? 0 : 1;
    ++taken_in_group_[group];
    moving_in_group_[group] += request.state.is_stalled ? 0 : 1;
    control_plane_ = is_control_plane(request) ? request.node->name : control_plane_;
  }

  void take(const SettlingDrain& settling_drain) {
    ++taken_in_cluster_;
    ++taken_in_group_[settling_drain.group];
    ++moving_in_group_[settling_drain.group];
    control_plane_ = settling_drain.is_control_plane ? settling_drain.node_name : control_plane_;
  }

  // A node that is at its steps keeps its slot from a scale-in. Among a Maintenance's own, maxUnavailable counts.
  void take_for_steps(const DrainRequest& request) {
    ++at_steps_in_group_[group_of(*request.node, limits_, request.machine)];
    control_plane_ = is_control_plane(request) ? request.node->name : control_plane_;
  }

  std::optional<Hold> hold_on(const DrainRequest& request) {
    if (auto hold = hold_by_control_plane(request)) {
      return hold;
    }
    if (const auto most = limits_.max_in_cluster; most && taken_in_cluster_ >= *most) {
      return Hold{HoldReason::ClusterLimit,
                  fmt::format("{} may run at a time in the cluster", count_of(*most, "drain"))};
    }
    const std::string group = group_of(*request.node, limits_, request.machine);
    const auto size = fleet_.group_sizes.find(group);
    const std::size_t most =
        std::max(limits_.max_in_group.rounded_down(size == fleet_.group_sizes.end() ? 1 : size->second), 1UZ);
    const bool minds_steps = !request.state.is_repair && !request.node->has_notice(NoticeKind::Maintenance);
    if (auto& taken = request.state.is_repair ? moving_in_group_ : taken_in_group_;
        (minds_steps ? at_steps_in_group_[group] : 0) + taken[group] >= most) {
      return Hold{HoldReason::GroupLimit,
                  fmt::format("{} may run at a time among the nodes with {}", count_of(most, "drain"),
                              group.empty() ? "no node group label" : group)};
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] std::optional<Hold> hold_by_control_plane(const DrainRequest& request) const {
    if (!is_control_plane(request)) {
      return std::nullopt;
    }
    if (!control_plane_.empty()) {
      return Hold{HoldReason::ControlPlaneLimit, fmt::format("control-plane node {} is being drained", control_plane_)};
    }
    for (const std::string& name : fleet_.cordoned_control_planes) {
      if (request.machine.waits_for_cordoned_peers && name != request.node->name) {
        return Hold{HoldReason::ControlPlaneLimit, fmt::format("control-plane node {} is cordoned", name)};
      }
    }
    return std::nullopt;
  }

  const FleetView& fleet_;
  const Limits& limits_;
  std::size_t taken_in_cluster_ = 0;
  std::map<std::string, std::size_t> taken_in_group_;
  std::map<std::string, std::size_t> moving_in_group_;
  std::map<std::string, std::size_t> at_steps_in_group_;
  std::string control_plane_;
};

std::optional<Hold> hold_from_outside(const DrainRequest& request, const FleetView& fleet) {
  if (auto pause = hold_by_pause(fleet.pauses, request.node->labels)) {
    return pause;
  }
  return request.machine.pause ? request.machine.pause : request.machine.unread;
}

// Takes out of `settling` the one that stands in the way of this node.
Hold hold_for_settling(const DrainRequest& request, HoldReason limit, std::vector<SettlingDrain>& settling,
                       const Limits& limits) {
  const std::string group = group_of(*request.node, limits, request.machine);
  const auto found = std::ranges::min_element(settling, {}, [&](const SettlingDrain& each) {
    return std::tuple(limit == HoldReason::ControlPlaneLimit && !each.is_control_plane, each.group != group);
  });
  SettlingDrain settling_drain = std::move(*found);
  settling.erase(found);
  std::string message = fmt::format("the workloads from node {} are not Ready yet: {}", settling_drain.node_name,
                                    describe(settling_drain.settling));
  settling_drain.settling.awaited.clear();
  settling_drain.settling.as_of.reset();
  return {.reason = HoldReason::Settling, .message = std::move(message), .settling_drain = std::move(settling_drain)};
}

void admit_drains(FleetView& fleet, const Limits& limits, Admissions& admissions) {
  DrainSlots slots(fleet, limits);
  for (const DrainRequest& each : fleet.drains) {
    if (each.state.phase == DrainState::Phase::Draining) {
      slots.take(each);
    } else if (const Visit* visit = each.node->visit_under_way();
               visit != nullptr && visit->is_at_steps() && !each.state.is_settling) {
      slots.take_for_steps(each);
    }
  }
  // Only a node that would go otherwise is told of settling. A new hold for all that wait would be a write for each.
  DrainSlots once_settled = slots;
  std::ranges::for_each(fleet.settling, [&](const SettlingDrain& each) { slots.take(each); });
  std::erase_if(fleet.drains, [](const DrainRequest& each) { return each.state.phase != DrainState::Phase::Waiting; });
  std::ranges::sort(fleet.drains, {},
                    [](const DrainRequest& each) { return std::tie(each.state.rank, each.node->name); });
  for (const DrainRequest& each : fleet.drains) {
    auto hold = hold_from_outside(each, fleet);
    if (!hold) {
      hold = slots.hold_on(each);
      if (!fleet.settling.empty() && !once_settled.hold_on(each)) {
        once_settled.take(each);
        hold = hold ? hold_for_settling(each, hold->reason, fleet.settling, limits) : hold;
      }
    }
    if (hold) {
      admissions.held_drains.emplace(each.node->name, std::move(*hold));
    } else {
      slots.take(each);
      admissions.drains.push_back(each.node->name);
    }
  }
}

void admit_repairs(RepairView& view, const std::vector<Pause>& pauses, Admissions& admissions) {
  for (const auto& [name, load] : view.policies) {
    if (auto hold = hold_on_policy(name, load)) {
      admissions.held_policies.emplace(name, std::move(*hold));
    }
  }
  std::ranges::sort(view.requests, {},
                    [](const RepairRequest& each) { return std::tie(each.state, each.due, each.node->name); });
  for (const RepairRequest& each : view.requests) {
    auto hold = hold_by_pause(pauses, each.node->labels);
    hold = hold ? hold : hold_on_repair(each, view);
    if (hold) {
      admissions.held_repairs.emplace(each.node->name, std::move(*hold));
    } else {
      // What is only observed never ends, and would hide all that comes after it.
      PolicyLoad& load = view.policies.at(each.policy);
      load.repairing += each.state == RepairRequest::State::UnderWay || load.observes ? 0 : 1;
      admissions.repairs.insert(each.node->name);
    }
  }
}

}  // namespace

std::string group_of(const Node& node, const Limits& limits, const MachineFacts& machine) {
  for (const LabelSet* labels : {&node.labels, machine.labels}) {
    for (const std::string& label : limits.group_labels) {
      if (const auto value = labels != nullptr ? labels->find(label) : std::nullopt) {
        return fmt::format("{}={}", label, *value);
      }
    }
  }
  return machine.group;
}

Admissions admit(FleetView fleet, const Limits& limits) {
  Admissions admissions;
  admit_repairs(fleet.repairs, fleet.pauses, admissions);
  std::set<const Node*> taken;
  for (MaintenanceLoad& load : fleet.maintenances) {
    admissions.maintenances.push_back(admit_maintenance(std::move(load), fleet.pauses, taken));
  }
  admit_drains(fleet, limits, admissions);
  return admissions;
}

}  // namespace lifeboat

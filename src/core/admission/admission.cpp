#include "core/admission/admission.hpp"

#include <algorithm>
#include <tuple>

#include "core/admission/repair_holds.hpp"
#include "core/base/result.hpp"

namespace lifeboat {
namespace {

bool is_control_plane(const Node& node) {
  return node.labels.find("node-role.kubernetes.io/control-plane") ||
         node.labels.find("node-role.kubernetes.io/master");
}

// Every unfinished drain holds one, those that did not have to wait included.
class DrainSlots {
 public:
  DrainSlots(const FleetView& fleet, const Limits& limits) : group_sizes_(fleet.group_sizes), limits_(limits) {}

  void take(const Node& node) {
    ++taken_in_cluster_;
    ++taken_in_group_[group_of(node, limits_)];
    control_plane_ = is_control_plane(node) ? &node : control_plane_;
  }

  std::optional<Hold> hold_on(const Node& node) {
    if (control_plane_ != nullptr && is_control_plane(node)) {
      return Hold{HoldReason::ControlPlaneLimit,
                  fmt::format("control-plane node {} is being drained", control_plane_->name)};
    }
    if (const auto most = limits_.most_in_cluster; most && taken_in_cluster_ >= *most) {
      return Hold{HoldReason::ClusterLimit,
                  fmt::format("{} may run at a time in the cluster", count_of(*most, "drain"))};
    }
    const std::string group = group_of(node, limits_);
    const auto size = group_sizes_.find(group);
    const std::size_t most =
        std::max(limits_.most_in_group.rounded_down(size == group_sizes_.end() ? 1 : size->second), 1UZ);
    if (taken_in_group_[group] >= most) {
      return Hold{HoldReason::GroupLimit,
                  fmt::format("{} may run at a time among the nodes with {}", count_of(most, "drain"),
                              group.empty() ? "no node group label" : group)};
    }
    return std::nullopt;
  }

 private:
  const std::map<std::string, std::size_t>& group_sizes_;
  const Limits& limits_;
  std::size_t taken_in_cluster_ = 0;
  std::map<std::string, std::size_t> taken_in_group_;
  const Node* control_plane_ = nullptr;
};

void admit_drains(FleetView& fleet, const Limits& limits, Admissions& admissions) {
  DrainSlots slots(fleet, limits);
  for (const DrainRequest& each : fleet.drains) {
    if (each.state.phase == DrainState::Phase::Draining) {
      slots.take(*each.node);
    }
  }
  std::erase_if(fleet.drains, [](const DrainRequest& each) { return each.state.phase != DrainState::Phase::Waiting; });
  std::ranges::sort(fleet.drains, {},
                    [](const DrainRequest& each) { return std::tie(each.state.rank, each.node->name); });
  for (const DrainRequest& each : fleet.drains) {
    if (auto hold = slots.hold_on(*each.node)) {
      admissions.held_drains.emplace(each.node->name, std::move(*hold));
    } else {
      slots.take(*each.node);
      admissions.drains.push_back(each.node->name);
    }
  }
}

void admit_repairs(RepairView& view, Admissions& admissions) {
  for (const auto& [name, load] : view.policies) {
    if (auto hold = hold_on_policy(name, load)) {
      admissions.held_policies.emplace(name, std::move(*hold));
    }
  }
  std::ranges::sort(view.requests, {},
                    [](const RepairRequest& each) { return std::tie(each.state, each.due, each.node->name); });
  for (const RepairRequest& each : view.requests) {
    if (auto hold = hold_on_repair(each, view)) {
      admissions.held_repairs.emplace(each.node->name, std::move(*hold));
    } else {
      view.policies.at(each.policy).repairing += each.state == RepairRequest::State::UnderWay ? 0 : 1;
      admissions.repairs.insert(each.node->name);
    }
  }
}

}  // namespace

std::string group_of(const Node& node, const Limits& limits) {
  for (const std::string& label : limits.group_labels) {
    if (const auto value = node.labels.find(label)) {
      return fmt::format("{}={}", label, *value);
    }
  }
  return "";
}

Admissions admit(FleetView fleet, const Limits& limits) {
  Admissions admissions;
  admit_repairs(fleet.repairs, admissions);
  admit_drains(fleet, limits, admissions);
  return admissions;
}

}  // namespace lifeboat

#include "core/admission/maintenance_holds.hpp"

#include <fmt/core.h>

#include "core/admission/order.hpp"
#include "core/base/find.hpp"

namespace lifeboat {
namespace {

using enum HoldReason;

// Of two operations that both want a step, one must go first, or each would wait for the other.
auto turn_of(const Operation& operation, const Node& node) {
  return std::tuple(operation.phase == Operation::Phase::Draining, operation.began, std::string_view(node.name));
}

bool is_unavailable_to(const NodeView& view, const NodeView& other, const std::set<const Node*>& starting) {
  const Operation* own = view.node->maintenance_under_way();
  if (const Operation* theirs = other.node->operation_under_way()) {
    return own == nullptr || !other.is_ready() || turn_of(*theirs, *other.node) < turn_of(*own, *view.node);
  }
  // A node that is cordoned already makes nothing worse by going, so it waits only for other operations.
  const bool was_cordoned = own != nullptr ? own->was_cordoned : view.node->unschedulable;
  const bool is_down =
      !other.is_ready() || other.node->unschedulable || other.node->is_deleted || other.activity() != Activity::None;
  return starting.contains(other.node) || (is_down && !was_cordoned);
}

std::optional<Hold> by_max_unavailable(const NodeView& view, const MaintenanceLoad& load,
                                       const std::set<const Node*>& starting) {
  constexpr std::size_t max_shown = 5;
  std::vector<std::string> names;
  const Node* settling = nullptr;
  for (const NodeView* other : load.members) {
    if (other != &view && is_unavailable_to(view, *other, starting)) {
      names.push_back(other->node->name);
      if (other->activity() == Activity::Settling && other->node->record) {
        settling = other->node;
      }
    }
  }
  const std::size_t unavailable = names.size() + load.missing.size();
  if (unavailable < load.max_unavailable) {
    return std::nullopt;
  }
  if (settling != nullptr) {
    return Hold{HoldReason::Settling, fmt::format("the workloads from node {} are not Ready yet: {}", settling->name,
                                                  describe(settling->record->settling))};
  }
  names.insert(names.begin(), load.missing.begin(), load.missing.end());
  names.resize(std::min(unavailable, max_shown));
  return Hold{TooManyUnavailable, fmt::format("maxUnavailable is {}, with {} unavailable: {}", load.max_unavailable,
                                              count_of(unavailable, "node"), join(names, ", "))};
}

std::optional<Hold> by_control_plane(const NodeView& view, const ClusterView& cluster) {
  const std::string problem = view.is_control_plane() ? cluster.control_plane_problem(*view.node) : "";
  return problem.empty() ? std::nullopt : std::optional(Hold{ControlPlane, problem});
}

std::optional<Hold> by_order(const NodeView& view, const MaintenanceLoad& load) {
  for (const NodeView* other : load.under_way) {
    if (view.is_control_plane() || other->is_control_plane()) {
      return Hold{ControlPlaneLimit,
                  fmt::format("a control-plane node goes alone, and {} is under way", other->node->name)};
    }
    if (zone_of(*other->node) != zone_of(*view.node)) {
      return Hold{GroupLimit, fmt::format("the zone of node {} is finished first", other->node->name)};
    }
  }
  return std::nullopt;
}

bool is_peer_in_pool(const NodeView& a, const NodeView& b) {
  return a.is_control_plane() == b.is_control_plane() && zone_of(*a.node) == zone_of(*b.node) &&
         a.node->unschedulable == b.node->unschedulable;
}

// A gang's nodes wait until maxUnavailable has room for them all, unless it never will.
std::optional<Hold> by_gang(Line gang, const MaintenanceLoad& load, const ClusterView& cluster,
                            std::set<const Node*> starting) {
  if (gang.size() < 2 || gang.front()->is_control_plane() || std::ranges::any_of(gang, [&](const NodeView* each) {
        return hold_by_pause(cluster.pauses, each->node->labels).has_value();
      })) {
    return std::nullopt;
  }
  const auto lasting = std::ranges::count_if(load.members, [&](const NodeView* other) {
    const Operation* operation = other->node->maintenance_under_way();
    const bool will_be_back =
        operation != nullptr && operation->phase != Operation::Phase::Held && !other->state.is_stalled;
    return other != gang.front() && !will_be_back && other->activity() != Activity::Settling &&
           is_unavailable_to(*gang.front(), *other, {});
  });
  for (const NodeView* each : gang.size() + static_cast<std::size_t>(lasting) <= load.max_unavailable ? gang : Line()) {
    if (auto hold = by_max_unavailable(*each, load, starting)) {
      hold->message += fmt::format(", and the {} of a gang go together", count_of(gang.size(), "node"));
      return hold;
    }
    starting.insert(each->node);
  }
  return std::nullopt;
}

std::optional<Hold> hold_on_first(Line line, const MaintenanceLoad& load, const ClusterView& cluster,
                                  const std::set<const Node*>& starting) {
  const NodeView& view = *line.front();
  auto hold = hold_by_pause(cluster.pauses, view.node->labels);
  if (!hold) {
    hold = by_max_unavailable(view, load, starting);
    set_if_empty(hold, load.between_nodes);
    set_if_empty(hold, view.is_control_plane() ? std::nullopt : load.before_workers);
    set_if_empty(hold, by_order(view, load));
    set_if_empty(hold, by_control_plane(view, cluster));
  }
  return hold ? hold : by_gang(leading_gang(line, is_peer_in_pool), load, cluster, starting);
}

}  // namespace

MaintenanceAdmission admit_maintenance(MaintenanceLoad load, const ClusterView& cluster,
                                       std::set<const Node*>& starting) {
  if (load.stopped) {
    return {.hold = load.stopped, .is_stopped = true};
  }
  MaintenanceAdmission admission;
  std::set<const Node*> with_these = starting;
  std::set<bool> held;  // Whether cordoned nodes, and the others, have met a limit. The rest of their kind would too.
  std::ranges::sort(load.requests, {}, [&](const NodeView* each) {
    return std::tuple(each->is_control_plane() != load.takes_control_plane_first,
                      zone_of(*each->node) != load.latest_zone, maintenance_order(*each));
  });
  order_by_cost(load.requests, load.under_way, is_peer_in_pool);
  SharedWorkloads shared;
  for (Line line = load.requests; !line.empty(); line = line.subspan(1)) {
    if (held.empty()) {
      shared.bring_unrelated_forward(line, load.under_way, is_peer_in_pool);
    }
    const NodeView* each = line.front();
    // A control-plane node must not go ahead of a worker, even one that is only paused.
    if (starting.contains(each->node) || held.contains(each->node->unschedulable) ||
        (each->is_control_plane() && !load.takes_control_plane_first && admission.hold)) {
      continue;
    }
    const auto hold = hold_on_first(line, load, cluster, with_these);
    if (!hold) {
      admission.nodes.push_back(each->node);
      with_these.insert(each->node);
      load.under_way.push_back(each);
      continue;
    }
    // A limit says more about what comes next than one node's Pause does.
    if (!admission.hold || (hold->reason != Paused && held.empty())) {
      admission.hold = hold;
    }
    if (hold->reason != Paused && (!load.before_workers || each->is_control_plane())) {
      held.insert(each->node->unschedulable);
    }
  }
  admission.needs_hold_while = !admission.nodes.empty() || load.has_node_in_line;
  if (admission.needs_hold_while && load.hold_while) {
    return {.hold = load.hold_while, .is_stopped = true, .needs_hold_while = true};
  }
  starting = std::move(with_these);
  return admission;
}

std::optional<Hold> hold_on_step(const NodeView& view, const MaintenanceLoad& load, const ClusterView& cluster) {
  const auto hold = by_control_plane(view, cluster);
  return hold ? hold : by_max_unavailable(view, load, {});
}

}  // namespace lifeboat

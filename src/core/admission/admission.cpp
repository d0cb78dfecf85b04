#include "core/admission/admission.hpp"

#include <fmt/core.h>

#include <set>
#include <tuple>

#include "core/admission/order.hpp"
#include "core/base/find.hpp"

namespace lifeboat {
namespace {

// The notice that a waiting node is to be drained for, if a person has stated something about its pace.
const Notice* pacing_notice(const Node& node) {
  return find_pointer(node.notices, [](const Notice& each) {
    return each.is_active() && (each.max_concurrent || !each.batch.empty());
  });
}

// The nodes' groups by one list of labels.
struct Grouping {
  std::vector<std::string> groups;  // In the order of ClusterView::nodes.
  std::map<std::string, std::size_t> sizes;
};

// Holds a slot for each busy node, those that did not have to wait included.
class DrainSlots {
 public:
  DrainSlots(const ClusterView& cluster, const Limits& limits) : cluster_(cluster), limits_(limits) {
    for (const NodeView& each : cluster.nodes) {
      if (const Activity activity = each.activity(); activity != Activity::None && activity != Activity::Settling) {
        take(each, activity);
      }
      if (each.is_control_plane()) {
        control_plane_.push_back(&each);
      }
    }
  }

  void take(const NodeView& view, Activity activity) {
    slots_.push_back({.view = &view, .activity = activity, .is_control_plane = view.is_control_plane()});
  }
  void take(const SettlingDrain& settling_drain) {
    slots_.push_back({.settling_drain = &settling_drain,
                      .activity = Activity::Settling,
                      .is_control_plane = settling_drain.is_control_plane});
  }

  // The slots that no drain of ours is about to free.
  [[nodiscard]] DrainSlots lasting() const {
    DrainSlots copy = *this;
    std::erase_if(copy.slots_, [](const Slot& slot) {
      return slot.view == nullptr ||
             (slot.activity != Activity::OtherTool && !slot.view->state.is_stalled && !slot.view->state.is_paused());
    });
    return copy;
  }

  // Takes slots for as many of the nodes as have room, and says why the next has none.
  std::optional<Hold> take_all(const std::vector<const NodeView*>& requests) {
    for (const NodeView* each : requests) {
      if (auto hold = hold_on(*each)) {
        return hold;
      }
      take(*each, Activity::Draining);
    }
    return std::nullopt;
  }

  std::optional<Hold> hold_on(const NodeView& request) {
    const bool is_repair = request.node->has_notice(NoticeKind::Repair);
    std::vector<const Slot*> slots;
    for (const Slot& slot : slots_) {
      if (counts_against(slot, request, is_repair)) {
        slots.push_back(&slot);
      }
    }
    if (auto hold = request.is_control_plane() ? hold_by_control_plane(request, slots) : std::nullopt) {
      return hold;
    }
    // A drain that has stalled or is paused keeps its group's slot, since its node is out of use, but not the
    // cluster's.
    const auto is_moving = [](const Slot* slot) {
      return slot->view == nullptr || !(slot->view->state.is_stalled || slot->view->state.is_paused());
    };
    if (const auto most = limits_.max_in_cluster;
        most && std::cmp_greater_equal(std::ranges::count_if(slots, is_moving), *most)) {
      return Hold{HoldReason::ClusterLimit,
                  fmt::format("{} may run at a time in the cluster", count_of(*most, "drain"))};
    }
    return hold_by_groups(request, slots);
  }

 private:
  // Of a node, or of the workloads that have left one.
  struct Slot {
    const NodeView* view = nullptr;
    const SettlingDrain* settling_drain = nullptr;
    Activity activity = Activity::None;
    bool is_control_plane = false;
  };

  // A node that is down already makes nothing worse by going, so it does not wait for others that are down.
  static bool counts_against(const Slot& slot, const NodeView& request, bool is_repair) {
    if (slot.view == nullptr) {
      return true;
    }
    if (slot.activity == Activity::OtherTool) {
      return request.is_ready() && request.node->busy_mark.empty() && slot.view != &request;
    }
    if (is_repair && slot.view->state.is_stalled && !slot.is_control_plane) {
      return false;
    }
    return request.is_ready() ||
           (slot.view->is_ready() && (slot.activity == Activity::Draining || slot.is_control_plane));
  }

  [[nodiscard]] std::optional<Hold> hold_by_control_plane(const NodeView& request,
                                                          const std::vector<const Slot*>& slots) const {
    const auto hold = [](const std::string& name, std::string_view state) {
      return Hold{HoldReason::ControlPlaneLimit, fmt::format("control-plane node {} is {}", name, state)};
    };
    if (const auto* const found = find_pointer(slots, &Slot::is_control_plane)) {
      const Slot& slot = **found;
      return hold(slot.view != nullptr ? slot.view->node->name : slot.settling_drain->node_name,
                  slot.activity == Activity::OtherTool ? "in another tool's hands" : "being drained");
    }
    for (const NodeView* other : control_plane_) {
      if (other != &request && request.is_ready() && !other->is_ready()) {
        return hold(other->node->name, "not Ready");
      }
      if (other != &request && request.machine.waits_for_cordoned_peers && other->node->unschedulable) {
        return hold(other->node->name, "cordoned");
      }
    }
    return std::nullopt;
  }

  // A limit that a person has stated beats the default, but not a limit that is stated on the controller.
  std::optional<Hold> hold_by_groups(const NodeView& request, const std::vector<const Slot*>& slots) {
    const Notice* notice = pacing_notice(*request.node);
    const auto by_own = [&] {
      return hold_by_group(request, slots, notice->group_labels.empty() ? limits_.group_labels : notice->group_labels,
                           notice->max_concurrent.value_or(limits_.max_in_group));
    };
    auto hold = hold_by_group(request, slots, limits_.group_labels, limits_.max_in_group);
    if (notice == nullptr) {
      return hold;
    }
    // A Maintenance counts its own limit, so here that can only allow more.
    const bool can_lower = notice->kind == NoticeKind::Manual;
    const auto own = can_lower || hold ? by_own() : std::nullopt;
    if (own || !limits_.is_stated) {
      return own && !can_lower ? hold : own;
    }
    if (hold) {
      hold->message += ", by the controller's --max-concurrent-drains, which no other limit can raise";
    }
    return hold;
  }

  std::optional<Hold> hold_by_group(const NodeView& request, const std::vector<const Slot*>& slots,
                                    const std::vector<std::string>& labels, Share limit) {
    Grouping& grouping = grouping_by(labels);
    const auto group_at = [&](const NodeView* view) -> const std::string& {
      return grouping.groups.at(static_cast<std::size_t>(view - cluster_.nodes.data()));
    };
    const std::string& group = group_at(&request);
    std::size_t taken = 0;
    std::string note;
    for (const Slot* slot : slots) {
      // A deleted Node's group is known only by the controller's labels.
      if (slot->view != nullptr ? group_at(slot->view) == group
                                : slot->settling_drain->group == group || labels != limits_.group_labels) {
        ++taken;
        if (slot->activity == Activity::OtherTool) {
          note = ", and another tool has node " + slot->view->node->name;
        }
      }
    }
    const std::size_t most = std::max(limit.rounded_down(grouping.sizes[group]), 1UZ);
    if (taken < most) {
      return std::nullopt;
    }
    return Hold{HoldReason::GroupLimit,
                fmt::format("{} may run at a time among the nodes with {}{}", count_of(most, "drain"),
                            group.empty() ? "no node group label" : group, note)};
  }

  Grouping& grouping_by(const std::vector<std::string>& labels) {
    const auto [entry, is_new] = groupings_->try_emplace(labels, Grouping{.sizes = cluster_.group_sizes});
    for (const NodeView& each : is_new ? std::span(cluster_.nodes) : std::span<const NodeView>()) {
      const std::string& group = entry->second.groups.emplace_back(group_of(*each.node, labels, each.machine));
      entry->second.sizes[group] += cluster_.group_sizes.empty() ? 1 : 0;
    }
    return entry->second;
  }

  using Groupings = std::map<std::vector<std::string>, Grouping>;

  const ClusterView& cluster_;
  const Limits& limits_;
  std::vector<Slot> slots_;
  std::vector<const NodeView*> control_plane_;
  std::shared_ptr<Groupings> groupings_ = std::make_shared<Groupings>();  // Copies of this object share them.
};

// The nodes of one `lifeboat drain` stop once the workloads from one of them have not settled in time.
std::optional<Hold> hold_by_batch(const Node& node, const ClusterView& cluster) {
  const Notice* notice = node.batch_notice();
  if (notice == nullptr || (notice->hold && notice->hold->reason == HoldReason::Halted)) {
    return notice != nullptr ? notice->hold : std::nullopt;
  }
  const SettlingDrain* failed = find_pointer(cluster.settling, [&](const SettlingDrain& each) {
    return each.settling.has_timed_out && each.batch == notice->batch;
  });
  if (failed == nullptr) {
    return std::nullopt;
  }
  return Hold{HoldReason::Halted, fmt::format("the workloads from node {} were not Ready in time. `lifeboat drain` "
                                              "goes on, and `lifeboat restore` calls it off",
                                              failed->node_name)};
}

std::optional<Hold> hold_from_outside(const NodeView& request, const ClusterView& cluster) {
  const Notice* notice = request.node->batch_notice();
  for (const auto& hold : {notice != nullptr && notice->ignores_pause ? std::nullopt : cluster.pause_on(*request.node),
                           request.machine.pause, request.machine.unread, hold_by_batch(*request.node, cluster)}) {
    if (hold) {
      return hold;
    }
  }
  return std::nullopt;
}

// Takes out of `settling` the drain that stands in the way of this node.
Hold hold_for_settling(const NodeView& request, HoldReason limit, std::vector<const SettlingDrain*>& settling,
                       const Limits& limits) {
  const std::string group = group_of(*request.node, limits.group_labels, request.machine);
  const auto found = std::ranges::min_element(settling, {}, [&](const SettlingDrain* each) {
    return std::tuple(limit == HoldReason::ControlPlaneLimit && !each->is_control_plane, each->group != group);
  });
  SettlingDrain settling_drain = **found;
  settling.erase(found);
  std::string message = fmt::format("the workloads from node {} are not Ready yet: {}", settling_drain.node_name,
                                    describe(settling_drain.settling));
  settling_drain.settling.awaited.clear();
  settling_drain.settling.as_of.reset();
  return {.reason = HoldReason::Settling, .message = std::move(message), .settling_drain = std::move(settling_drain)};
}

bool is_peer(const NodeView& a, const NodeView& b) { return a.state.rank.deadline == b.state.rank.deadline; }

// A gang's nodes wait for each other's slots, unless the limits could never take them all. They keep those that are
// free meanwhile, or single nodes would take each as it came.
std::optional<Hold> hold_for_gang(Line gang, const ClusterView& cluster, DrainSlots& slots) {
  std::vector<const NodeView*> members;
  std::ranges::copy_if(gang, std::back_inserter(members),
                       [&](const NodeView* each) { return gang.size() > 1 && !hold_from_outside(*each, cluster); });
  if (members.size() < 2 || !DrainSlots(slots).take_all(members) || slots.lasting().take_all(members)) {
    return std::nullopt;
  }
  Hold hold = *slots.take_all(members);
  hold.message += fmt::format(", and the {} of a gang go together", count_of(members.size(), "node"));
  return hold;
}

std::vector<const NodeView*> waiting_in_order(const ClusterView& cluster, const std::vector<const NodeView*>& busy) {
  std::vector<const NodeView*> waiting;
  for (const NodeView& each : cluster.nodes) {
    if (each.state.phase == DrainState::Phase::Waiting) {
      waiting.push_back(&each);
    }
  }
  std::ranges::sort(waiting, {}, [](const NodeView* each) { return std::tie(each->state.rank, each->node->name); });
  order_by_cost(waiting, busy, is_peer);
  return waiting;
}

// One pass along the line of nodes that wait.
class Round {
 public:
  Round(const ClusterView& cluster, const Limits& limits)
      : cluster_(cluster), limits_(limits), once_settled_(cluster, limits), slots_(once_settled_) {
    std::set<std::string_view> has_slot;
    for (const NodeView& each : cluster.nodes) {
      if (const Activity activity = each.activity();
          each.state.phase != DrainState::Phase::Waiting &&
          (activity == Activity::Draining || activity == Activity::AtSteps)) {
        has_slot.insert(each.node->name);
        busy_.push_back(&each);
      }
    }
    for (const SettlingDrain& each : cluster.settling) {
      if (each.settling.is_open() && !has_slot.contains(each.node_name)) {
        settling_.push_back(&each);
        slots_.take(each);
      }
    }
  }

  Admissions run() && {
    std::vector<const NodeView*> waiting = waiting_in_order(cluster_, busy_);
    SharedWorkloads shared;
    for (Line line = waiting; !line.empty();) {
      if (const NodeView& first = *line.front();
          first.profile != nullptr && !first.profile->shared.empty() && !slots_.hold_on(first)) {
        shared.bring_unrelated_forward(line, busy_, is_peer);
      }
      const Line gang = leading_gang(line, is_peer);
      const auto for_gang = hold_for_gang(gang, cluster_, slots_);
      std::ranges::for_each(gang, [&](const NodeView* each) { decide(*each, for_gang); });
      line = line.subspan(gang.size());
    }
    return std::move(admissions_);
  }

 private:
  void decide(const NodeView& request, const std::optional<Hold>& for_gang) {
    auto hold = hold_from_outside(request, cluster_);
    if (!hold) {
      const Notice* notice = request.node->batch_notice();
      DrainSlots& counted = notice != nullptr && notice->settle_timeout == 0s ? once_settled_ : slots_;
      hold = for_gang ? for_gang : counted.hold_on(request);
      const bool would_go = !once_settled_.hold_on(request);
      if (would_go) {
        once_settled_.take(request, Activity::Draining);
      }
      // Only a node that would go otherwise is told of settling. A new hold for all that wait would be a write for
      // each.
      if (would_go && hold && !settling_.empty()) {
        hold = hold_for_settling(request, hold->reason, settling_, limits_);
      }
    }
    if (hold) {
      admissions_.held_drains.emplace(request.node->name, std::move(*hold));
    } else {
      slots_.take(request, Activity::Draining);
      admissions_.drains.push_back(request.node->name);
      busy_.push_back(&request);
    }
  }

  const ClusterView& cluster_;
  const Limits& limits_;
  DrainSlots once_settled_;
  DrainSlots slots_;
  std::vector<const NodeView*> busy_;
  std::vector<const SettlingDrain*> settling_;
  Admissions admissions_;
};

}  // namespace

Admissions admit(const ClusterView& cluster, const Limits& limits) { return Round(cluster, limits).run(); }

}  // namespace lifeboat

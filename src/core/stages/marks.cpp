#include "core/stages/marks.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/base/assert.hpp"
#include "core/report/evacuation.hpp"
#include "core/stages/conditions.hpp"

namespace lifeboat {
namespace {

// The value that users' tooling already looks for.
constexpr std::string_view load_balancer_exclusion_value = "aws-node-termination-handler";

Record& marks_of(Node& node) {
  assert_that(static_cast<bool>(node.record), "a node is marked only with a record to list the mark in");
  return *node.record;
}

bool waits_for_turn(const Node& node) {
  return std::ranges::any_of(node.notices, [](const Notice& each) {
    return each.is_active() && each.hold && each.hold->reason != HoldReason::Paused &&
           each.hold->reason != HoldReason::Halted &&
           (each.batch.empty() || each.hold->reason != HoldReason::MissingPrerequisite) && each.action < Action::Drain;
  });
}

bool is_still_needed(const Taint& taint, const Node& node, Action held) {
  if (taint.key == out_of_service_taint_key) {
    return held == Action::Drain;
  }
  return std::ranges::any_of(node.notices, [&](const Notice& notice) {
    return notice.is_active() && notice.action >= Action::Cordon && traits_of(notice.kind).taint_key == taint.key;
  });
}

template <class Predicate>
void remove_recorded_taints(Node& node, Predicate is_to_go) {
  Record& record = marks_of(node);
  for (const Taint& recorded : record.taints) {
    // A node can write its own record, and must not shed other people's taints that way.
    if (is_to_go(recorded) && (recorded.key == out_of_service_taint_key ||
                               std::ranges::count(notice_traits, recorded.key, &NoticeTraits::taint_key) > 0)) {
      std::erase_if(node.taints,
                    [&](const Taint& taint) { return taint.key == recorded.key && taint.effect == recorded.effect; });
    }
  }
  std::erase_if(record.taints, is_to_go);
}

// Moves the history to one of the record's notices, which stays for a day, since the record is about to go.
void close_history(Node& node) {
  DrainHistory history = history_in(*node.record);
  node.record->history = {};
  const auto& names = node.record->notices;
  const auto carrier = std::ranges::min_element(node.notices, {}, [&](const Notice& each) {
    return std::tuple(std::ranges::count(names, each.name) == 0, each.is_active(), -each.seen.time_since_epoch());
  });
  if (!history.began() || carrier == node.notices.end() || std::ranges::count(names, carrier->name) == 0) {
    return;
  }
  note_steps(history, node);
  history.notices = names;
  // The annotations have room for one history.
  std::ranges::for_each(node.notices, [](Notice& each) { each.history.reset(); });
  carrier->history = std::move(history);
}

void undo_drain(Node& node) {
  Record& record = marks_of(node);
  if (record.excluded_from_load_balancers && node.load_balancer_exclusion == load_balancer_exclusion_value) {
    node.load_balancer_exclusion.reset();
  }
  record.excluded_from_load_balancers = false;
  record.machine_off = false;
  if (record.progress.started) {
    close_history(node);
  }
  record.progress = {};
  record.remaining = {};
  record.remaining_as_of.reset();
  record.settling = {};
}

void undo_cordon(Node& node) {
  Record& record = marks_of(node);
  for (std::size_t index = 0; index < autoscaler_annotations.size(); ++index) {
    if (std::ranges::count(record.annotations, autoscaler_annotations.at(index)) > 0) {
      node.has_autoscaler_annotation.reset(index);
    }
  }
  if (record.labelled_for_reboot) {
    std::ranges::for_each(reboot_labels, [&](std::string_view label) { node.labels.remove(label); });
  }
  close_history(node);
  node.unschedulable = node.unschedulable && !record.cordoned;
  // Conditions go by a write of their own, which can fail. Without the record nobody would know them for ours.
  if (record.conditions.empty() && !record.has_annotated_pods) {
    node.record.reset();
  } else {
    record = {.conditions = record.conditions,
              .stage = Stage::Restore,
              .has_annotated_pods = record.has_annotated_pods,
              .stored = record.stored};
  }
}

}  // namespace

bool is_marked_for_unreadable_notice(const Node& node) {
  return node.record && std::ranges::any_of(node.record->notices, [&](const std::string& name) {
           return node.find_unreadable(name) != nullptr;
         });
}

void add_cordon(Node& node) {
  Record& record = marks_of(node);
  record.cordoned = record.cordoned || !node.unschedulable;
  node.unschedulable = true;
}

void add_taint(Node& node, Taint taint) {
  if (std::ranges::count(node.taints, taint.key, &Taint::key) > 0) {
    return;
  }
  Record& record = marks_of(node);
  std::erase_if(record.taints, [&](const Taint& recorded) { return recorded.key == taint.key; });
  record.taints.push_back({.key = taint.key, .effect = taint.effect});
  node.taints.push_back(std::move(taint));
}

void add_out_of_service_taint(Node& node) {
  add_taint(node, {.key = std::string(out_of_service_taint_key), .value = "nodeshutdown", .effect = "NoExecute"});
}

void exclude_from_load_balancers(Node& node) {
  if (!node.load_balancer_exclusion) {
    node.load_balancer_exclusion = load_balancer_exclusion_value;
    marks_of(node).excluded_from_load_balancers = true;
  }
}

void keep_autoscalers_off(Node& node) {
  std::vector<std::string>& recorded = marks_of(node).annotations;
  for (std::size_t index = 0; index < autoscaler_annotations.size(); ++index) {
    const std::string_view key = autoscaler_annotations.at(index);
    if (!node.has_autoscaler_annotation[index] && std::ranges::count(recorded, key) == 0) {
      node.has_autoscaler_annotation.set(index);
      recorded.emplace_back(key);
    }
  }
}

Node without_new_annotations(const Node& stored, Node wanted) {
  Node bare = stored;
  bare.unschedulable = wanted.unschedulable;
  bare.conditions = std::move(wanted.conditions);
  bare.labels.remove(cordon_label);
  if (wanted.record && wanted.record->cordoned && !(stored.record && stored.record->cordoned)) {
    bare.labels.add(cordon_label, "true");
  }
  return bare;
}

void adopt_labelled_cordon(Node& node) {
  if (node.labels.contains(cordon_label)) {
    node.labels.remove(cordon_label);
    node.record = node.record.copy().value_or(Record{});
    node.record->cordoned = true;
  }
}

void mark_if_waiting(Node& node, bool may_add) {
  if (!waits_for_turn(node)) {
    std::erase_if(node.taints, [&](const Taint& each) {
      return each.key == leaving_taint_key && (each.value != awaits_maintenance || node.is_being_drained());
    });
  } else if (may_add && !node.has_taint(leaving_taint_key)) {
    node.taints.push_back({.key = std::string(leaving_taint_key), .effect = "PreferNoSchedule"});
  }
}

bool plan_leave_by_removal(Node& node, Action held, bool is_removed) {
  if (!node.record || !node.record->has_annotated_pods || held == Action::Drain) {
    return false;
  }
  node.record->has_annotated_pods = !is_removed;
  return !is_removed;
}

void mark_power(Node& node, Power power) {
  Record& record = marks_of(node);
  const auto is_out_of_service = [](const Taint& taint) { return taint.key == out_of_service_taint_key; };
  if (power == Power::Off && std::ranges::none_of(node.taints, is_out_of_service)) {
    add_out_of_service_taint(node);
    record.machine_off = true;
  } else if (power == Power::On && record.machine_off) {
    record.machine_off = false;
    remove_recorded_taints(node, is_out_of_service);
  }
}

void undo_marks_beyond(Node& node, Action held) {
  if (held < Action::Drain) {
    const std::vector<std::string> still_set = own_drain_conditions(node);
    remove_drain_conditions(node);
    if (node.record) {
      node.record->conditions = still_set;
      undo_drain(node);
    }
  }
  if (node.record) {
    remove_recorded_taints(node, [&](const Taint& taint) { return !is_still_needed(taint, node, held); });
    if (held < Action::Cordon) {
      undo_cordon(node);
    }
  }
}

void undo_unheld_marks(Node& node, std::optional<Time> settling_from) {
  adopt_labelled_cordon(node);
  if (!is_marked_for_unreadable_notice(node)) {
    Record before = node.record.copy().value_or(Record{});
    plan_leave_by_removal(node, node.strongest_action(), true);
    undo_marks_beyond(node, node.strongest_action());
    Settling& settling = before.settling;
    if (settling_from && !node.record && !settling.workloads.empty() &&
        (before.stage == Stage::Settle || settling.restart(*settling_from))) {
      node.record = Record{.stage = Stage::Settle, .settling = settling, .stored = before.stored};
    }
  }
  if (!waits_for_turn(node)) {
    std::erase_if(node.taints, [](const Taint& each) { return each.key == leaving_taint_key; });
  }
  if (node.maintenance_under_way() == nullptr) {
    RequeueClock unused(Time{});
    set_in_progress_condition(node, unused);
  }
}

}  // namespace lifeboat

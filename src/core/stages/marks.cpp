#include "core/stages/marks.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "core/base/text.hpp"
#include "core/stages/nth.hpp"

namespace lifeboat {
namespace {

// aws-node-termination-handler's value, which users' tooling may look for.
constexpr std::string_view load_balancer_exclusion_value = "aws-node-termination-handler";

void add_taint(Node& node, Record& record, Taint taint) {
  if (std::ranges::count(node.taints, taint.key, &Taint::key) > 0) {
    return;
  }
  std::erase_if(record.taints, [&](const Taint& recorded) { return recorded.key == taint.key; });
  record.taints.push_back({.key = taint.key, .effect = taint.effect});
  node.taints.push_back(std::move(taint));
}

bool is_still_needed(const Taint& taint, const Node& node, const Verdict& verdict) {
  if (taint.key == out_of_service_taint_key) {
    return verdict.held == Action::Drain;
  }
  return std::ranges::any_of(node.notices, [&](const Notice& notice) {
    return notice.is_active() && notice.action >= Action::Cordon && taint_key_of(notice.kind) == taint.key;
  });
}

void remove_taint(Node& node, const Taint& recorded) {
  // A node can write its own record, and must not shed other people's taints that way.
  if (recorded.key == out_of_service_taint_key || is_notice_taint_key(recorded.key)) {
    std::erase_if(node.taints,
                  [&](const Taint& taint) { return taint.key == recorded.key && taint.effect == recorded.effect; });
  }
}

Taint out_of_service_taint() {
  return {.key = std::string(out_of_service_taint_key), .value = "nodeshutdown", .effect = "NoExecute"};
}

void undo_needless_marks(Node& node, Record& record, const Verdict& verdict) {
  for (const Taint& recorded : std::exchange(record.taints, {})) {
    if (is_still_needed(recorded, node, verdict)) {
      record.taints.push_back(recorded);
    } else {
      remove_taint(node, recorded);
    }
  }
  if (verdict.held < Action::Drain) {
    record.progress = {};
    record.machine_off = false;
    if (std::exchange(record.excluded_from_load_balancers, false) &&
        node.load_balancer_exclusion == load_balancer_exclusion_value) {
      node.load_balancer_exclusion.reset();
    }
  }
  if (verdict.held < Action::Cordon && std::exchange(record.labelled_for_reboot, false)) {
    std::ranges::for_each(nth::labels, [&](std::string_view label) { node.labels.remove(label); });
  }
  if (verdict.held < Action::Cordon && std::exchange(record.cordoned, false)) {
    node.unschedulable = false;
  }
}

void add_extras(Node& node, Record& record, const Verdict& verdict, const Policy& policy) {
  for (const Notice& cause : verdict.causes) {
    if (policy.speaks_as_nth) {
      nth::label_for_reboot(node, record, cause);
    }
    const bool nth_has_none = cause.kind == NoticeKind::StateChange || cause.code == "system-maintenance";
    if (policy.taint_node && !(policy.speaks_as_nth && nth_has_none)) {
      add_taint(node, record,
                {.key = std::string(taint_key_of(cause.kind)),
                 .value = is_label_value(cause.id) ? cause.id : cause.name,
                 .effect = policy.taint_effect});
    }
  }
  if (verdict.action != Action::Drain) {
    return;
  }
  if (policy.exclude_from_load_balancers && !node.load_balancer_exclusion) {
    node.load_balancer_exclusion = load_balancer_exclusion_value;
    record.excluded_from_load_balancers = true;
  }
  if (policy.out_of_service_taint && record.progress.finished) {
    add_taint(node, record, out_of_service_taint());
  }
}

void note_causes(const Node& node, Record& record, const Verdict& verdict) {
  std::erase_if(record.notices, [&](const std::string& name) {
    const Unreadable* unreadable = node.find_unreadable(name);
    return node.find_notice(name) == nullptr && (unreadable == nullptr || !unreadable->from_later_release);
  });
  for (const Notice& cause : verdict.causes) {
    if (std::ranges::count(record.notices, cause.name) == 0) {
      record.notices.push_back(cause.name);
    }
  }
}

}  // namespace

bool is_marked_for_unreadable_notice(const Node& node) {
  return node.record && std::ranges::any_of(node.record->notices, [&](const std::string& name) {
           return node.find_unreadable(name) != nullptr;
         });
}

void mark(Node& node, const Verdict& verdict, const Progress& progress, const Policy& policy, bool with_extras) {
  Record record = node.record.value_or(Record{});
  record.progress = progress;
  if (verdict.action >= Action::Cordon) {
    note_causes(node, record, verdict);
    record.cordoned = record.cordoned || !node.unschedulable;
    node.unschedulable = true;
    if (with_extras) {
      add_extras(node, record, verdict, policy);
    }
  }
  undo_needless_marks(node, record, verdict);
  const bool wanted = verdict.action >= Action::Cordon || (node.record && verdict.held >= Action::Cordon);
  node.record = wanted ? std::optional(std::move(record)) : std::nullopt;
}

void mark_power(Node& node, Power power) {
  if (!node.record) {
    return;
  }
  Record& record = *node.record;
  const auto is_out_of_service = [](const Taint& taint) { return taint.key == out_of_service_taint_key; };
  if (power == Power::Off && std::ranges::none_of(node.taints, is_out_of_service)) {
    add_taint(node, record, out_of_service_taint());
    record.machine_off = true;
  } else if (power == Power::On && std::exchange(record.machine_off, false) &&
             std::erase_if(record.taints, is_out_of_service) > 0) {
    remove_taint(node, out_of_service_taint());
  }
}

}  // namespace lifeboat

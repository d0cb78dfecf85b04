#include "core/operation/operation_change.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/find.hpp"
#include "core/notices/listing.hpp"

namespace lifeboat {
namespace {

std::string event_of(const Operation& operation) { return operation.uid + " " + format_time(operation.began); }

bool belongs_to(const Notice& notice, const std::string& uid) {
  return uid.empty() ? notice.source == source_name::repair
                     : notice.source == source_name::maintenance && notice.id.starts_with(uid + " ");
}

std::string why_it_stays(const Node& node, const Operation& operation, Time now) {
  if (!operation.is_at_steps() || operation.step->traits().only_marks ||
      (operation.is_repair() && active_repair_notice(node) == nullptr)) {
    return "";
  }
  if (operation.is_repair() && operation.step->traits().terminates) {
    return "its machine is being replaced";
  }
  if (operation.until <= now) {
    return "";
  }
  return fmt::format("{} is at the step {} until {}",
                     operation.is_repair() ? "its repair" : "Maintenance " + operation.spec_name, operation.step->name,
                     format_whole_seconds(*operation.until));
}

}  // namespace

void apply_change(Node& node, const OperationChange& change, Time now) {
  const Operation* before = node.find_operation(change.uid);
  const std::string stored = before != nullptr ? before->stored : "";
  std::erase_if(node.operations, [&](const Operation& each) { return each.uid == change.uid; });
  if (change.operation) {
    const auto place = std::ranges::upper_bound(node.operations, change.uid, {}, &Operation::uid);
    node.operations.insert(place, *change.operation)->stored = stored;
  }
  // A Maintenance's operation is what keeps a node from being done twice, so its ended notice need not stay.
  std::erase_if(node.notices, [&](const Notice& each) {
    return !change.uid.empty() && belongs_to(each, change.uid) &&
           !(change.notice && each.is_active() && each.id == change.notice->id);
  });
  bool has_notice = false;
  for (Notice& each : node.notices) {
    if (!each.is_active() || !belongs_to(each, change.uid)) {
      continue;
    }
    has_notice = true;
    if (change.notice) {
      each.timeout = change.notice->timeout;
      each.consent = change.notice->consent;
      each.only_reboots = change.notice->only_reboots;
      // The drain is called off and the cordon stays. A later drain waits for its turn, and has its whole time.
      if (change.notice->cordon_only && !each.cordon_only) {
        each.action = std::min(each.action, Action::Cordon);
        each.drain_began.reset();
      }
      each.cordon_only = change.notice->cordon_only;
    } else {
      each.end(change.ending, now);
    }
  }
  if (change.notice && !has_notice) {
    apply_report(node, *change.notice, now);
  }
  // The change can be stored late, when the machine is running again.
  if (change.fence && change.fence->boot_id == node.boot_id) {
    apply_report(node, *change.fence, now);
  }
}

OperationChange change_to(const Operation& operation) {
  OperationChange change{.uid = operation.uid, .operation = operation};
  if (operation.holds_node()) {
    change.notice = {
        .kind = NoticeKind::Maintenance,
        .source = std::string(source_name::maintenance),
        .id = event_of(operation),
        .description = fmt::format("Maintenance {} is taking this node through its steps{}", operation.spec_name,
                                   operation.reason.empty() ? "" : ", " + operation.reason),
        .replace_first = operation.replaces_first,
        .make_room = operation.makes_room,
        .consent = Consent::to_all(operation.force),
        .only_reboots = operation.only_reboots,
        .max_concurrent = Share{.amount = operation.max_unavailable},
        .cordon_only = operation.only_cordons};
  }
  return change;
}

const Notice* active_repair_notice(const Node& node) {
  return find_pointer(node.notices, [](const Notice& each) { return each.is_active() && belongs_to(each, ""); });
}

const Notice* notice_of(const Node& node, const Operation& operation) {
  const Notice* notice = operation.is_repair() ? active_repair_notice(node)
                                               : node.find_event(source_name::maintenance, event_of(operation));
  return notice != nullptr && notice->is_active() ? notice : nullptr;
}

std::string attempt_of(const Node& node) {
  const Operation* operation = node.maintenance_under_way();
  if (operation == nullptr || !operation->is_at_steps()) {
    operation = active_repair_notice(node) != nullptr ? node.repair() : nullptr;
  }
  if (operation == nullptr || !operation->step) {
    return "";
  }
  const std::string name = notice_name(NoticeKind::Repair, node.uid, format_time(operation->step->began));
  return name.substr(name.rfind('-') + 1);
}

Operation as_done(const Operation& operation, Time now) {
  return {.kind = operation.kind,
          .uid = operation.uid,
          .spec_name = operation.spec_name,
          .controller = operation.controller,
          .phase = Operation::Phase::Done,
          .began = operation.began,
          .cause = operation.cause,
          .ended = now,
          .registered_again = operation.registered_again};
}

Operation as_failed(Operation operation, const std::string& why, Time now) {
  operation.stays_cordoned = operation.phase == Operation::Phase::Held ||
                             (operation.is_touched && operation.phase != Operation::Phase::Settling);
  operation.waiting_for.clear();
  operation.phase = Operation::Phase::Failed;
  operation.failure = excerpt(why, 600);
  operation.ended = now;
  operation.until.reset();
  operation.steps_left.clear();
  return operation;
}

std::vector<std::string> retry_operations(Node& node, const std::string& reason) {
  using enum Operation::Phase;
  std::vector<std::string> names;
  for (Operation& each : node.operations) {
    if (!each.is_repair() && (each.phase == Failed || each.is_skipped)) {
      each.wants_retry = true;
      each.reason = reason.empty() ? each.reason : "again " + reason;
      names.push_back("Maintenance " + each.spec_name);
    } else if (each.is_repair() &&
               (each.phase == Failed || each.phase == Held || each.is_reported || each.unhealthy.is_withdrawn)) {
      each.forget_step(active_repair_notice(node) != nullptr ? Draining : Pending);
      each.steps_used = 0;
      each.is_reported = false;
      each.unhealthy.is_withdrawn = false;
      // The ended notice is what says that a person has restored the node.
      std::erase_if(node.notices, [](const Notice& notice) { return belongs_to(notice, "") && !notice.is_active(); });
      names.push_back("RepairPolicy " + each.spec_name);
    }
  }
  if (node.record && node.record->history.began() && !names.empty() && !reason.empty()) {
    node.record->history.retry_reason = reason;
  }
  return names;
}

std::string withdraw_operations(Node& node, Time now) {
  if (node.unreadable_repair && node.unreadable_repair->from_later_release) {
    return "a later release of Lifeboat is repairing it";
  }
  for (const Operation& each : node.operations) {
    if (std::string why = why_it_stays(node, each, now); !why.empty()) {
      return why;
    }
  }
  apply_change(node, {.ending = ending::withdrawn}, now);
  for (Operation& each : node.operations) {
    each.wants_retry = false;
    if (each.phase != Operation::Phase::Done) {
      const std::string stored = each.stored;
      each = as_done(each, now);
      each.is_skipped = true;
      each.stored = stored;
    }
  }
  std::erase_if(node.notices, [](const Notice& each) { return each.kind == NoticeKind::Maintenance; });
  return "";
}

}  // namespace lifeboat

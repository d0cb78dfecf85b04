#include "core/stages/conditions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/base/assert.hpp"
#include "core/notices/listing.hpp"
#include "core/report/events.hpp"

namespace lifeboat {
namespace {

// OpenShift's own handler writes Terminating with the same reason, so the message tells ours apart.
constexpr std::string_view signature = " (Lifeboat)";
constexpr std::array drain_types = {condition::draining, condition::drain_in_progress, condition::drained};
// Every watcher of Nodes pays for each write.
constexpr Duration time_between_messages = 2s;
constexpr std::size_t longest_message = 8192;

// The record may have been lost or be unwritable, and release 0.1 did not sign MaintenancePlanned.
bool repeats_a_notice(const Condition& found, const Node& node) {
  return std::ranges::any_of(node.notices, [&](const Notice& notice) {
    return found.reason == name_of(notice.kind) &&
           (found.message == describe(notice) ||
            (found.type == condition::draining && found.message.starts_with(describe(notice) + ". ")));
  });
}

bool is_listed(std::string_view type, const Node& node) {
  return node.record && std::ranges::count(node.record->conditions, type) > 0;
}

bool is_ours(const Condition& found, const Node& node) {
  if (std::ranges::count(drain_types, found.type) == 0) {
    return found.message.ends_with(signature) || repeats_a_notice(found, node);
  }
  // A drain of release 0.1 lists none, and wrote over any that had one of our kinds as its reason.
  const bool is_from_old_drain = node.record && !node.record->stage && node.record->progress.started;
  return ((is_listed(found.type, node) || is_from_old_drain) && parse_notice_kind(found.reason)) ||
         repeats_a_notice(found, node);
}

bool is_anothers(std::string_view type, const Node& node) {
  const Condition* found = node.find_condition(type);
  return found != nullptr && !is_ours(*found, node);
}

void remove(Node& node, std::string_view type) {
  if (!is_anothers(type, node)) {
    std::erase_if(node.conditions, [&](const Condition& found) { return found.type == type; });
  }
}

void set(Node& node, std::string_view type, bool holds, std::string_view reason, const std::string& message,
         RequeueClock& clock) {
  const Time now = std::chrono::floor<Seconds>(clock.now());
  Condition wanted{.type = std::string(type),
                   .status = holds ? "True" : "False",
                   .reason = std::string(reason),
                   .message = excerpt(message, longest_message),
                   .heartbeat = now,
                   .transition = now};
  const auto found = std::ranges::find(node.conditions, type, &Condition::type);
  if (found == node.conditions.end()) {
    node.conditions.push_back(std::move(wanted));
    return;
  }
  // OpenShift's health check must see Terminating, whoever said otherwise before.
  if (!is_ours(*found, node) && (type != condition::terminating || found->status == wanted.status)) {
    return;
  }
  if (found->status == wanted.status) {
    if (found->reason == wanted.reason &&
        (found->message == wanted.message || !clock.reached_or_requeue(found->heartbeat + time_between_messages))) {
      return;
    }
    wanted.transition = found->transition;
  }
  *found = std::move(wanted);
}

void follow_notices(Node& node, std::string_view type, NoticeKind kind, std::string_view reason, RequeueClock& clock) {
  const Notice* soonest = nullptr;
  for (const Notice& notice : node.notices) {
    if (notice.is_active() && notice.kind == kind && !notice.harmless &&
        (soonest == nullptr || notice.start < soonest->start)) {
      soonest = &notice;
    }
  }
  if (soonest != nullptr) {
    set(node, type, true, reason, describe(*soonest).append(signature), clock);
  } else {
    remove(node, type);
  }
}

}  // namespace

bool says_draining(const Node& node) {
  const Condition* found = node.find_condition(condition::draining);
  return found != nullptr && found->status == "True" && is_ours(*found, node);
}

void set_terminating_condition(Node& node, RequeueClock& clock) {
  follow_notices(node, condition::terminating, NoticeKind::SpotInterruption, "TerminationRequested", clock);
}

void add_notice_from_terminating_condition(Node& node, Time now) {
  constexpr std::string_view source = "terminating-condition";
  const auto is_spot = [](const Notice& each) { return each.kind == NoticeKind::SpotInterruption; };
  const auto spot = std::ranges::find_if(node.notices, is_spot);
  if (spot != node.notices.end() ? spot->source != source : !node.has_full_annotations) {
    return;
  }
  Listing listing{.source = std::string(source), .single_event = true, .conclusive = true};
  if (const Condition* found = node.find_condition(condition::terminating);
      found != nullptr && found->status == "True" && found->message.ends_with(signature)) {
    listing.active.push_back({.kind = NoticeKind::SpotInterruption,
                              .id = format_time(found->transition),
                              .description = found->message.substr(0, found->message.size() - signature.size())});
  }
  apply_listing(node, listing, now);
}

void set_maintenance_condition(Node& node, RequeueClock& clock) {
  follow_notices(node, condition::maintenance_planned, NoticeKind::ScheduledEvent, name_of(NoticeKind::ScheduledEvent),
                 clock);
}

void set_in_progress_condition(Node& node, RequeueClock& clock) {
  if (const Operation* operation = node.maintenance_under_way(); operation != nullptr && operation->is_at_steps()) {
    set(node, condition::maintenance_in_progress, true, name_of(NoticeKind::Maintenance),
        fmt::format("Maintenance {} is taking its steps{}", operation->spec_name, signature), clock);
  } else {
    remove(node, condition::maintenance_in_progress);
  }
}

std::vector<std::string> own_drain_conditions(const Node& node) {
  std::vector<std::string> types;
  for (const std::string_view type : drain_types) {
    if (node.find_condition(type) != nullptr && !is_anothers(type, node)) {
      types.emplace_back(type);
    }
  }
  return types;
}

void claim_drain_conditions(Node& node) {
  assert_that(static_cast<bool>(node.record), "conditions are claimed in a record");
  std::vector<std::string> types;
  for (const std::string_view type : drain_types) {
    if (!is_anothers(type, node)) {
      types.emplace_back(type);
    }
  }
  node.record->conditions = std::move(types);
}

void set_drain_conditions(Node& node, const Notice& cause, RequeueClock& clock) {
  const std::string_view reason = name_of(cause.kind);
  const Progress progress = node.progress();
  set(node, condition::drain_in_progress, !progress.finished, reason, describe(cause), clock);
  set(node, condition::drained, progress.pods_gone.has_value(), reason, describe(cause), clock);
  if (progress.finished) {
    remove(node, condition::draining);
  } else if (const std::string status = describe(node.record->remaining); !status.empty()) {
    set(node, condition::draining, true, reason, fmt::format("{}. {}", describe(cause), status), clock);
  } else if (!says_draining(node)) {
    set(node, condition::draining, true, reason, describe(cause), clock);
  }
}

void remove_drain_conditions(Node& node) {
  for (const std::string_view type : drain_types) {
    remove(node, type);
  }
}

}  // namespace lifeboat

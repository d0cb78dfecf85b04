#include "core/stages/conditions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace lifeboat {
namespace {

// OpenShift's own handler writes Terminating with the same reason, so the message tells ours apart.
constexpr std::string_view signature = " (Lifeboat)";

bool is_ours(const Condition& found) {
  return found.type == condition::terminating ? found.message.ends_with(signature)
                                              : parse_notice_kind(found.reason).has_value();
}

void remove(Node& node, std::string_view type) {
  std::erase_if(node.conditions, [&](const Condition& found) { return found.type == type && is_ours(found); });
}

// A change of message alone waits, the longer the older the condition: every watcher of Nodes pays for each write.
// What blocks a drain is news, and a mere count of its pods is not.
Time next_message_update(const Condition& found, std::string_view message) {
  const bool only_counts = found.message.ends_with(" left") && message.ends_with(" left");
  return found.heartbeat + std::clamp<Duration>((found.heartbeat - found.transition) / 4, only_counts ? 15s : 2s, 30s);
}

void set(Node& node, std::string_view type, bool holds, std::string_view reason, std::string message, Moment& moment) {
  const Time now = std::chrono::floor<Seconds>(moment.now());
  Condition wanted{.type = std::string(type),
                   .status = holds ? "True" : "False",
                   .reason = std::string(reason),
                   .message = std::move(message),
                   .heartbeat = now,
                   .transition = now};
  const auto found = std::ranges::find(node.conditions, type, &Condition::type);
  if (found == node.conditions.end()) {
    node.conditions.push_back(std::move(wanted));
    return;
  }
  if (found->status == wanted.status) {
    const bool same_reason = found->reason == wanted.reason;
    if (!is_ours(*found) || (same_reason && (found->message == wanted.message ||
                                             !moment.has_reached(next_message_update(*found, wanted.message))))) {
      return;
    }
    wanted.transition = found->transition;
  }
  *found = std::move(wanted);
}

const Notice* soonest_active(const Node& node, NoticeKind kind) {
  const Notice* soonest = nullptr;
  for (const Notice& notice : node.notices) {
    if (notice.is_active() && notice.kind == kind && !notice.harmless &&
        (soonest == nullptr || notice.start < soonest->start)) {
      soonest = &notice;
    }
  }
  return soonest;
}

}  // namespace

bool is_lifeboat_condition_type(std::string_view type) {
  return type == condition::draining || type == condition::drain_in_progress || type == condition::drained ||
         type == condition::maintenance_planned || type == condition::terminating;
}

bool says_draining(const Node& node) {
  const Condition* found = node.find_condition(condition::draining);
  return found != nullptr && found->status == "True";
}

void set_terminating_condition(Node& node, Moment& moment) {
  if (const Notice* spot = soonest_active(node, NoticeKind::SpotInterruption)) {
    set(node, condition::terminating, true, "TerminationRequested", describe(*spot).append(signature), moment);
  } else {
    remove(node, condition::terminating);
  }
}

void set_maintenance_condition(Node& node, Moment& moment) {
  if (const Notice* event = soonest_active(node, NoticeKind::ScheduledEvent)) {
    set(node, condition::maintenance_planned, true, name_of(event->kind), describe(*event), moment);
  } else {
    remove(node, condition::maintenance_planned);
  }
}

void set_drain_conditions(Node& node, const Notice& cause, const Progress& progress,
                          const std::optional<std::string>& status, Moment& moment) {
  const std::string_view reason = name_of(cause.kind);
  set(node, condition::drain_in_progress, !progress.finished, reason, describe(cause), moment);
  set(node, condition::drained, progress.pods_gone.has_value(), reason, describe(cause), moment);
  if (progress.finished) {
    remove(node, condition::draining);
  } else if (status) {
    set(node, condition::draining, true, reason, fmt::format("{}. {}", describe(cause), *status), moment);
  } else if (!says_draining(node)) {
    set(node, condition::draining, true, reason, describe(cause), moment);
  }
}

void remove_drain_conditions(Node& node) {
  remove(node, condition::draining);
  remove(node, condition::drain_in_progress);
  remove(node, condition::drained);
}

}  // namespace lifeboat

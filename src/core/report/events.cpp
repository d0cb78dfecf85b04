#include "core/report/events.hpp"

#include <fmt/core.h>

#include "core/base/assert.hpp"
#include "core/base/text.hpp"

namespace lifeboat {
namespace {

std::string window_without_deadline(const EvictionWindow& window) {
  return window.soonest_end ? "Draining the node. Nobody has said when its machine goes, so no grace period is cut and "
                              "no budget is passed"
                            : "Draining the node, with no deadline";
}

void add_notice_event(std::vector<KubeEvent>& out, const Notice* before, const Notice& after) {
  const std::string kind(name_of(after.kind));
  const bool was_known = before != nullptr && before->is_active();
  if (!after.is_active()) {
    if (was_known) {
      out.push_back({.reason = "NoticeEnded",
                     .message = fmt::format("{} notice ended ({}): {}", kind, after.done_reason, describe(after))});
    } else if (before == nullptr) {
      out.push_back({.message = fmt::format("Recorded a {} notice that is already over: {}", kind, describe(after))});
    }
  } else if (after.action == Action::None) {
    if (!was_known) {
      out.push_back({.message = fmt::format("Recorded a {} notice: {}", kind, describe(after))});
    }
  } else if (!was_known || before->action == Action::None) {
    out.push_back({.reason = kind, .message = describe(after)});
  }
}

void add_operation_event(std::vector<KubeEvent>& out, const Operation* before, const Operation& after) {
  using enum Operation::Phase;
  const bool is_news = before == nullptr || before->phase != after.phase;
  const bool has_taken_step =
      after.is_at_steps() && after.step->is_taken && (before == nullptr || before->step != after.step);
  if (after.is_repair()) {
    if (before == nullptr || before->began != after.began) {
      out.push_back({.reason = "NodeUnhealthy",
                     .message = fmt::format("RepairPolicy {} finds the node unhealthy: {} since {}", after.spec_name,
                                            after.unhealthy.condition, format_whole_seconds(after.began)),
                     .warning = true});
    }
  } else if (has_taken_step) {
    out.push_back({.reason = "MaintenanceStep",
                   .message = fmt::format("Maintenance {} has taken the step {}", after.spec_name, after.step->name)});
  } else if (is_news && after.phase == Done && !after.is_skipped) {
    out.push_back(
        {.reason = "MaintenanceDone", .message = fmt::format("Maintenance {} is done here", after.spec_name)});
  } else if (is_news && after.phase == Failed) {
    out.push_back({.reason = "MaintenanceFailed",
                   .message = fmt::format("Maintenance {} has failed here: {}", after.spec_name, after.failure),
                   .warning = true});
  }
}

bool has_marks(const Node& node) { return node.record && node.record->stage != Stage::Settle; }

void add_pause_event(std::vector<KubeEvent>& out, const Notice* before, const Notice& after) {
  const bool was_paused = before != nullptr && before->paused_at;
  if (after.paused_at && after.hold && !was_paused) {
    out.push_back(
        {.reason = "DrainPaused",
         .message = fmt::format("The drain is held ({}): {}", name_of(after.hold->reason), after.hold->message)});
  } else if (was_paused && !after.paused_at) {
    out.push_back({.reason = "DrainResumed", .message = "The drain goes on, with the time that it had left"});
  }
}

}  // namespace

std::vector<KubeEvent> change_events(const Node& before, const Node& after) {
  std::vector<KubeEvent> out;
  for (const Notice& notice : after.notices) {
    add_notice_event(out, before.find_notice(notice.name), notice);
    add_pause_event(out, before.find_notice(notice.name), notice);
  }
  for (const Operation& each : after.operations) {
    add_operation_event(out, before.find_operation(each.uid), each);
  }
  if (after.record && after.record->machine_off && !(before.record && before.record->machine_off)) {
    out.push_back(
        {.reason = "OutOfService",
         .message = "The machine is off, so the node is tainted out-of-service to free its pods and volumes"});
  }
  if (after.record && after.record->settling.has_timed_out &&
      !(before.record && before.record->settling.has_timed_out)) {
    out.push_back(unsettled_event(after.record->settling));
  }

  if (!before.unschedulable && after.unschedulable) {
    out.push_back({.reason = "Cordon", .message = "Node successfully cordoned"});
  } else if (before.unschedulable && !after.unschedulable) {
    out.push_back({.reason = "Uncordon", .message = "Node restored and uncordoned"});
  } else if (has_marks(before) && !has_marks(after)) {
    out.push_back({.reason = "Restored", .message = "Node restored, with its cordon as it was before the notice"});
  }
  return out;
}

std::vector<KubeEvent> progress_events(const Progress& before, const Progress& after, const EvictionWindow& window,
                                       std::string_view status) {
  std::vector<KubeEvent> out;
  if (after.started && !before.started) {
    out.push_back({.message = window.deadline ? "Draining the node by " + format_whole_seconds(*window.deadline)
                                              : window_without_deadline(window)});
  }
  if (before.pods_gone && !after.pods_gone && after.started) {
    out.push_back({.message = "Draining again, since a pod has arrived"});
  }
  if (after.deadline_missed && !before.deadline_missed) {
    out.push_back(
        {.reason = "DeadlineMissed", .message = fmt::format("The deadline has passed. {}", status), .warning = true});
  }
  if (after.finished && !before.finished) {
    out.push_back({.reason = "CordonAndDrain", .message = "Node successfully cordoned and drained"});
  } else if (after.pods_gone && !before.pods_gone) {
    out.push_back({.message = std::string(status)});
  }
  return out;
}

std::vector<KubeEvent> unreadable_events(const Node& node) {
  std::vector<KubeEvent> out;
  const auto add = [&](std::string_view what, const Unreadable& unreadable) {
    out.push_back({.reason = "UnreadableAnnotation",
                   .message = fmt::format("Cannot read {} {}: {}", what, unreadable.name, unreadable.why),
                   .warning = true});
  };
  for (const Unreadable& notice : node.unreadable_notices) {
    add("notice", notice);
  }
  if (node.unreadable_record) {
    add("annotation", *node.unreadable_record);
  }
  if (node.unreadable_repair) {
    add("annotation", *node.unreadable_repair);
  }
  return out;
}

KubeEvent blocked_event(std::string_view status) {
  return {.reason = "DrainBlocked", .message = fmt::format("The drain is waiting. {}", status), .warning = true};
}

KubeEvent stalled_event(Duration timeout, std::string_view status) {
  return {.reason = "DrainStalled",
          .message = fmt::format("The drain has made no progress for {}. It goes on trying, and no longer holds up a "
                                 "repair or another group. {}",
                                 format_duration(timeout), status),
          .warning = true};
}

KubeEvent unsettled_event(const Settling& settling) {
  return {.reason = "SettleTimeout",
          .message = fmt::format("The workloads that were moved are not Ready after {}: {}",
                                 format_duration(settling.timeout), describe(settling)),
          .warning = true};
}

KubeEvent deletion_event(const Pod& pod, const PodHistory& history, const EvictionWindow& window) {
  const std::string why = history.eviction.refused_since ? "was refused: " + history.eviction.answer : "got no answer";
  return {
      .reason = "DeadlineDelete",
      .message = fmt::format(
          "Deleted pod {} with {} of grace, as {}. Its eviction {}", pod.full_name(),
          format_duration(history.of(Method::Delete).grace),
          passes_budget_at_once(pod, window) ? "neither it nor its node is Ready" : "the node's deadline is near", why),
      .warning = true};
}

KubeEvent detached_event(const Pod& pod) {
  return {
      .reason = "ReplacingPod",
      .message = fmt::format("Starting a replacement for pod {}, which serves until that is Ready", pod.full_name())};
}

KubeEvent reattached_event(const Pod& pod, std::string_view why) {
  return {
      .reason = "ReplacementGivenUp",
      .message = fmt::format("Gave pod {} back to its ReplicaSet, to go in the ordinary way: {}", pod.full_name(), why),
      .warning = true};
}

KubeEvent not_replaced_event(std::string_view pod, std::string_view why) {
  return {.reason = "ReplacementSkipped",
          .message = fmt::format("Evicting pod {} in the ordinary way: {}", pod, why),
          .warning = true};
}

KubeEvent past_rollout_event(const WorkloadId& id, std::string_view why) {
  return {.reason = "RolloutLimitPassed",
          .message = fmt::format("Evicting the pods of {} without regard to how many it can spare: {}", id.text(), why),
          .warning = true};
}

KubeEvent overload_event(std::size_t backlog) {
  return {.reason = "ProtectionsDropped",
          .message = fmt::format("About {} must be evicted before their nodes' deadlines. Until that is done, no pod "
                                 "is replaced first or waits for room, and no workload is watched for an outage",
                                 count_of(backlog, "pod")),
          .warning = true};
}

std::string describe_outage(const WorkloadHistory& history) {
  if (!history.outage_began) {
    return "";
  }
  return history.outage_ended
             ? "had no Ready pod for " +
                   format_duration(std::chrono::ceil<Seconds>(*history.outage_ended - *history.outage_began))
             : fmt::format("had no Ready pod from {}, and none yet when it was last seen",
                           format_whole_seconds(*history.outage_began));
}

namespace {

KubeEvent moved_event(const WorkloadHistory& history, const Node& node, std::string_view who, std::string_view ending) {
  std::string message = fmt::format("{} moved {} off node {}{}", who,
                                    count_of(static_cast<std::size_t>(history.moved), "pod"), node.name, ending);
  if (history.job_failed) {
    message += ". The Job has failed for good";
  } else if (history.outage_began) {
    message += ". The workload " + describe_outage(history);
  } else if (history.fewest_ready) {
    message += fmt::format(". At least {} of its {} stayed Ready", *history.fewest_ready,
                           count_of(static_cast<std::size_t>(history.ready_before.value_or(0)), "pod"));
  }
  if (!history.gave_way.empty()) {
    message += ". It was not protected: " + history.gave_way;
  }
  const bool is_hurt = history.job_failed || history.outage_began;
  return {.reason = is_hurt ? "HurtByDrain" : "MovedByDrain",
          .message = std::move(message),
          .warning = is_hurt || !history.gave_way.empty()};
}

}  // namespace

KubeEvent workload_event(const WorkloadHistory& history, const Node& node, const Notice& cause) {
  return moved_event(history, node, "Lifeboat", fmt::format(", which was drained {}", traits_of(cause.kind).purpose));
}

KubeEvent workload_event(const WorkloadHistory& history, const Node& node, const ExternalDrain& drain) {
  return moved_event(history, node, "A drain by " + drain.drainer(), "");
}

KubeEvent external_drain_event(const ExternalDrain& drain) {
  return {.reason = "ExternalDrain", .message = fmt::format("The node is being drained by {}", drain.drainer())};
}

KubeEvent unprotected_event(const HeldEviction& held) {
  return {.reason = "EvictionUnprotected",
          .message = fmt::format("Let the eviction of pod {} through without protection: {}", held.pod, held.why),
          .warning = true};
}

std::string describe(Handover handover, const EvacuatorId& other) {
  switch (handover) {
    case Handover::StandBy:
      return other.text() + " has the node";
    case Handover::Unclaimed:
    case Handover::AlreadyOurs:
      return "no other evacuator has the node";
    case Handover::FromCommand:
      return other.text() + " only stood in";
    case Handover::HolderGone:
      return other.text() + " has stopped";
    case Handover::HolderOnlyCordons:
      return other.text() + " only cordons";
    case Handover::HolderIdle:
      return other.text() + " does not respond";
  }
  assert_exhaustive();
}

KubeEvent takeover_event(Handover handover, const EvacuatorId& other) {
  return {.reason = "TakenOver",
          .message = "Carrying the evacuation on under its stored terms, since " + describe(handover, other)};
}

KubeEvent standing_by_event(const EvacuatorId& self, const EvacuatorId& other, std::string_view work) {
  const auto install_of = [](const EvacuatorId& each) { return each.name.substr(0, each.name.find('/')); };
  const std::string message = fmt::format("Leaving the node's {} to another evacuator, {}", work, other.text());
  // An install's own agents and controller are meant to share the work.
  if (other.role == Role::Command || (other.role != self.role && install_of(other) == install_of(self))) {
    return {.message = message};
  }
  return {
      .reason = "OtherEvacuator", .message = message + ". Two installs of Lifeboat act on this node", .warning = true};
}

KubeEvent hold_event(const Hold& hold) {
  return {.reason = "DrainQueued",
          .message = fmt::format("The drain waits for its turn ({}): {}", name_of(hold.reason), hold.message)};
}

KubeEvent repair_hold_event(const Hold& hold) {
  return {.reason = "RepairBlocked",
          .message = fmt::format("Repair is held ({}): {}", name_of(hold.reason), hold.message),
          .warning = true};
}

KubeEvent repair_failure_event(std::string_view error) {
  return {.reason = "RepairFailed",
          .message = fmt::format("A repair step failed, and will be tried again: {}", error),
          .warning = true};
}

std::string describe(const Remaining& remaining) {
  if (remaining.awaited != Awaited::Nothing) {
    return (remaining.pods ? count_of(*remaining.pods, "pod") + " left. " : "The pods are gone. ") +
           describe_awaited(remaining);
  }
  std::string text = remaining.pods ? count_of(*remaining.pods, "pod") + " left" : "";
  text += remaining.is_stalled ? ", and the drain has stalled" : "";
  for (const Blocker& blocker : remaining.blockers) {
    text += fmt::format(". {}, since {}: {}", blocker.pod, format_whole_seconds(blocker.since), blocker.why);
  }
  return remaining.more_blockers > 0 ? fmt::format("{}. {} more blocked", text, remaining.more_blockers) : text;
}

std::string describe_awaited(const Remaining& remaining) {
  switch (remaining.awaited) {
    case Awaited::Nothing:
      return "";
    case Awaited::VolumeList:
      return "Waiting for the list of attached volumes";
    case Awaited::Volumes:
      return fmt::format("Waiting for {} to detach: {}",
                         count_of(remaining.volumes.size() + remaining.more_volumes, "volume"),
                         excerpt(join(remaining.volumes, ", ")));
    case Awaited::LoadBalancers:
      return "Waiting for load balancers to let go of the node, until " +
             format_whole_seconds(remaining.awaited_until.value_or(Time{}));
  }
  assert_exhaustive();
}

}  // namespace lifeboat

#include "core/report/announcements.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"

namespace lifeboat {
namespace {

constexpr std::size_t most_blockers_named = 8;

void announce_notice(std::vector<Announcement>& out, const Notice* before, const Notice& after) {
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

}  // namespace

std::vector<Announcement> announce_changes(const Node& before, const Node& after) {
  std::vector<Announcement> out;
  for (const Notice& notice : after.notices) {
    announce_notice(out, before.find_notice(notice.name), notice);
  }
  if (after.record && after.record->machine_off && !(before.record && before.record->machine_off)) {
    out.push_back(
        {.reason = "OutOfService",
         .message = "The machine is off, so the node is tainted out-of-service to free its pods and volumes"});
  }
  if (after.episode && (!before.episode || before.episode->started != after.episode->started)) {
    out.push_back(
        {.reason = "NodeUnhealthy",
         .message = fmt::format("RepairPolicy {} finds the node unhealthy: {} since {}", after.episode->policy,
                                after.episode->condition, format_whole_seconds(after.episode->started)),
         .warning = true});
  }
  if (!before.unschedulable && after.unschedulable) {
    out.push_back({.reason = "Cordon", .message = "Node successfully cordoned"});
  } else if (before.unschedulable && !after.unschedulable) {
    out.push_back({.reason = "Uncordon", .message = "Node restored and uncordoned"});
  } else if (before.record && !after.record) {
    out.push_back({.reason = "Restored", .message = "Node restored, with its cordon as it was before the notice"});
  }
  return out;
}

std::vector<Announcement> announce_progress(const Progress& before, const Progress& after, const Window& window,
                                            std::string_view status) {
  std::vector<Announcement> out;
  if (after.started && !before.started) {
    out.push_back({.message = window.deadline ? "Draining the node by " + format_whole_seconds(*window.deadline)
                                              : "Draining the node, with no deadline"});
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

std::vector<Announcement> announce_unreadable(const Node& node) {
  std::vector<Announcement> out;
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
  if (node.unreadable_episode) {
    add("annotation", *node.unreadable_episode);
  }
  return out;
}

Announcement announce_blocked(std::string_view status) {
  return {.reason = "DrainBlocked", .message = fmt::format("The drain is waiting. {}", status), .warning = true};
}

Announcement announce_deletion(const Pod& pod, const PodHistory& history) {
  const std::string why = history.eviction.refused_since ? "was refused: " + history.eviction.answer : "got no answer";
  return {.reason = "DeadlineDelete",
          .message = fmt::format("Deleted pod {} with {} of grace, as the node's deadline is near. Its eviction {}",
                                 pod.full_name(), format_duration(history.deletion.grace), why),
          .warning = true};
}

Announcement announce_detached(const Pod& pod) {
  return {
      .reason = "ReplacingPod",
      .message = fmt::format("Starting a replacement for pod {}, which serves until that is Ready", pod.full_name())};
}

Announcement announce_reattached(const Pod& pod, std::string_view why) {
  return {
      .reason = "ReplacementGivenUp",
      .message = fmt::format("Gave pod {} back to its ReplicaSet, to go in the ordinary way: {}", pod.full_name(), why),
      .warning = true};
}

Announcement announce_not_replaced(std::string_view pod, std::string_view why) {
  return {.reason = "ReplacementSkipped",
          .message = fmt::format("Evicting pod {} in the ordinary way: {}", pod, why),
          .warning = true};
}

std::string describe_pods_left(const PodPlan& plan) {
  std::string text = count_of(plan.remaining, "pod") + " left";
  const std::size_t named = std::min(plan.blockers.size(), most_blockers_named);
  for (std::size_t index = 0; index < named; ++index) {
    const Blocker& blocker = plan.blockers[index];
    text += fmt::format(". {}, since {}: {}", blocker.pod, format_whole_seconds(blocker.since), blocker.why);
  }
  if (plan.blockers.size() > named) {
    text += fmt::format(". {} more blocked", plan.blockers.size() - named);
  }
  return text;
}

PodsLeft read_pods_left(std::string_view message) {
  constexpr std::string_view since = ", since ";
  constexpr std::size_t time_length = 20;
  const auto last_word = [](std::string_view text) { return text.substr(text.rfind(' ') + 1); };
  // Takes "<number><ending>" off the end, with the full stop before it.
  const auto take_count = [&](std::string_view ending) -> std::optional<std::size_t> {
    const std::string_view rest = message.substr(0, message.size() - std::min(ending.size(), message.size()));
    const auto count = message.ends_with(ending) ? parse_integer(last_word(rest)) : std::nullopt;
    if (!count || *count < 0) {
      return std::nullopt;
    }
    message = rest.substr(0, rest.rfind(". "));
    return static_cast<std::size_t>(*count);
  };
  PodsLeft left{.unnamed_blockers = take_count(" more blocked").value_or(0)};
  for (auto at = message.rfind(since); at != std::string_view::npos && at > 0; at = message.rfind(since, at - 1)) {
    const std::string_view after = message.substr(at + since.size());
    const std::string_view before = message.substr(0, at);
    const auto time = parse_rfc3339(after.substr(0, time_length));
    if (time && after.substr(std::min(time_length, after.size())).starts_with(": ") &&
        last_word(before).contains('/')) {
      left.blockers.insert(
          left.blockers.begin(),
          {.pod = std::string(last_word(before)), .why = std::string(after.substr(time_length + 2)), .since = *time});
      message = before.substr(0, before.rfind(". "));
    }
  }
  left.count = take_count(message.ends_with(" pod left") ? " pod left" : " pods left");
  return left;
}

}  // namespace lifeboat

#include "cli/drain/drain_view.hpp"

#include <algorithm>

#include "cli/status/status_view.hpp"
#include "core/base/text.hpp"
#include "store/annotations.hpp"

namespace lifeboat::cli {
namespace {

constexpr std::size_t max_pods_shown = 8;

json::value json_of(const DrainSnapshot& snapshot) {
  return json::object{{"node", snapshot.node},
                      {"phase", snapshot.phase},
                      {"deadline", snapshot.deadline ? json::value(format_whole_seconds(*snapshot.deadline)) : nullptr},
                      {"podsLeft", snapshot.pods_left},
                      {"blockers", blockers_json(snapshot.blockers)},
                      {"mayStillRun", to_array(snapshot.unconfirmed)},
                      {"settling", store::awaited_json(snapshot.awaited)}};
}

void add_live_lines(Lines& lines, const DrainSnapshot& snapshot, app::Format format, Time now) {
  Line& head = lines.emplace_back(prose(
      fmt::format("node/{}: {}", snapshot.node,
                  snapshot.pods_left > 0 ? count_of(snapshot.pods_left, "pod") + " left" : to_lower(snapshot.phase)),
      0, Style::Bold));
  if (snapshot.deadline) {
    head.spans.insert(head.spans.end(), {{", deadline "}, countdown(snapshot.deadline, now)});
  }
  for (const Blocker& blocker : snapshot.blockers) {
    lines.push_back(
        prose(fmt::format("{}: {}", blocker.pod, blocker.why), 2, blocker.is_routine() ? Style::Plain : Style::Yellow));
  }
  std::size_t shown = snapshot.blockers.size();
  for (const auto& [pod, stopping] : snapshot.pods) {
    if (std::ranges::count(snapshot.blockers, pod, &Blocker::pod) == 0 &&
        (shown++ < max_pods_shown || format == app::Format::Wide)) {
      lines.push_back(prose(fmt::format("{}: {}", pod, stopping ? "stopping" : "waiting"), 2, Style::Dim));
    }
  }
  for (const AwaitedWorkload& each : snapshot.awaited) {
    lines.push_back(prose(describe(each), 2));
  }
  if (!snapshot.note.empty()) {
    lines.push_back(prose(snapshot.note, 2));
  }
}

}  // namespace

void DrainView::say(const std::string& node, std::string_view words, Style style) {
  if (format_ != app::Format::Json) {
    terminal_->print({prose(fmt::format("node/{}{}", node, words), 0, style)});
  }
}

void DrainView::point_out(const std::string& node, std::string_view words) {
  if (format_ == app::Format::Json) {
    terminal_->complain({prose(fmt::format("node/{}{}", node, words))});
  }
  say(node, words);
}

void DrainView::note(const DrainSnapshot& snapshot) {
  const DrainSnapshot before = std::exchange(latest_[snapshot.node], snapshot);
  if (format_ != app::Format::Json) {
    narrate(before, snapshot);
  } else if (const json::value state = json_of(snapshot); state != json_of(before)) {
    terminal_->print_json(state);
  }
}

void DrainView::narrate(const DrainSnapshot& before, const DrainSnapshot& after) {
  for (const auto& [pod, stopping] : before.pods) {
    if (!after.pods.contains(pod)) {
      say(after.node, fmt::format(": {} {}", pod, after.unconfirmed.contains(pod) ? "may still run" : "is gone"));
    }
  }
  if (terminal_->is_live()) {
    return;
  }
  if (after.pods_left != before.pods_left && after.pods_left > 0) {
    say(after.node, fmt::format(": {} left", count_of(after.pods_left, "pod")));
  }
  for (const Blocker& blocker : after.blockers) {
    if (std::ranges::none_of(before.blockers,
                             [&](const Blocker& each) { return each.pod == blocker.pod && each.why == blocker.why; })) {
      say(after.node, fmt::format(": {}: {}", blocker.pod, blocker.why));
    }
  }
  for (const AwaitedWorkload& each : after.awaited) {
    if (std::ranges::count(before.awaited, each) == 0) {
      say(after.node, ": " + describe(each));
    }
  }
  if (after.note != before.note && !after.note.empty()) {
    say(after.node, ": " + after.note);
  }
}

void DrainView::end(const std::string& node, std::string_view words) {
  latest_.erase(node);
  if (!words.empty()) {
    say(node, words, Style::Green);
  }
}

void DrainView::end_queued(const std::string& node) {
  note({.node = node, .phase = "Waiting"});
  end(node, " is queued");
}

void DrainView::end_unsettled(const DrainSnapshot& snapshot, const Settling& settling) {
  if (format_ == app::Format::Json) {
    note(snapshot);
  }
  latest_.erase(snapshot.node);
  for (const MovedWorkload& each : settling.workloads) {
    const auto news = std::ranges::find(settling.awaited, each.id.text(), &AwaitedWorkload::workload);
    say(snapshot.node, ": not Ready yet: " + (news != settling.awaited.end() ? describe(*news) : each.id.text()),
        Style::Yellow);
  }
}

void DrainView::redraw(std::size_t nodes_waiting, Time now) {
  Lines lines;
  for (const auto& [node, snapshot] : latest_) {
    add_live_lines(lines, snapshot, format_, now);
  }
  if (nodes_waiting > 0) {
    lines.push_back(prose(fmt::format("{} to come", count_of(nodes_waiting, "more node")), 0, Style::Dim));
  }
  terminal_->show(format_ == app::Format::Json ? Lines{} : std::move(lines));
}

}  // namespace lifeboat::cli

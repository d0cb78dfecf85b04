#include "core/report/summary.hpp"

#include <tuple>
#include <utility>

#include "core/base/assert.hpp"
#include "core/notices/deadline.hpp"
#include "core/report/events.hpp"

namespace lifeboat {
namespace {

// A record of release 0.1 has no stage.
Stage stage_of_drain(const Record& record) {
  const Stage unfinished = record.progress.pods_gone ? Stage::Detach : Stage::Evict;
  return record.stage.value_or(record.progress.finished ? Stage::Verify : unfinished);
}

std::string_view phase_while_reported(const Notice& cause) {
  return cause.harmless ? "Reported" : traits_of(cause.kind).phase_if_report;
}

std::string_view phase_of(const Summary& summary) {
  switch (summary.cause->action) {
    case Action::None:
      return "Pending";
    case Action::Report:
      return summary.hold ? "Waiting" : phase_while_reported(*summary.cause);
    case Action::Cordon:
      return "Cordoned";
    case Action::Drain:
      if (summary.stage > Stage::Detach) {
        return "Drained";
      }
      if (summary.hold) {
        return "Paused";
      }
      return summary.stage == Stage::Detach ? "Finishing" : "Draining";
  }
  assert_exhaustive();
}

void add_drain(Summary& summary, const Node& node) {
  const Record& record = *node.record;
  summary.stage = stage_of_drain(record);
  summary.remaining = record.remaining;
  summary.note = describe_awaited(record.remaining);
  if (summary.note.empty() && record.remaining.is_stalled) {
    summary.note = "The drain has stalled";
  }
  // While it is paused, no eviction is sent that could show whether they still block.
  if (summary.cause->paused_at) {
    summary.remaining = {.pods = record.remaining.pods};
  }
  if (record.progress.pods_gone) {
    summary.remaining.pods = 0;
    if (summary.note.empty() && node.readiness == Readiness::Unreachable && !node.has_taint(out_of_service_taint_key)) {
      summary.note = std::string("The node is unreachable, so its pods may still run. ").append(what_frees_pods);
    }
  }
}

}  // namespace

Summary summarize(const ExternalDrain& drain) {
  Summary summary{.phase = "Draining", .remaining = {.pods = drain.pods_left}, .note = "By " + drain.drainer()};
  if (drain.is_drained()) {
    summary.phase = drain.is_busy ? "Settling" : "Drained";
  } else if (drain.has_stopped) {
    summary.phase = "Cordoned";
    summary.note += ", which has stopped evicting";
  }
  for (const HeldEviction& each : drain.held) {
    if (each.end.empty()) {
      summary.remaining.blockers.push_back(
          {.pod = each.pod, .reason = each.reason, .why = each.why, .since = each.since});
    }
  }
  return summary;
}

Summary summarize(const Node& node, Time now) {
  const auto rank = [&](const Notice& notice) {
    return std::tuple(-std::to_underlying(notice.action), !notice.hold,
                      time_of(stored_deadline_of(notice, node, now)).value_or(Time::max()));
  };
  Summary summary;
  for (const Notice& notice : node.notices) {
    if (notice.is_active() && (summary.cause == nullptr || rank(notice) < rank(*summary.cause))) {
      summary.cause = &notice;
    }
  }
  if (RequeueClock clock(now); node.record && node.record->settling.as_of &&
                               (node.record->settling.has_timed_out || node.record->settling.holds_slot(clock))) {
    summary.settling = node.record->settling;
  }
  if (summary.cause == nullptr) {
    if (node.record && node.record->stage == Stage::Settle) {
      summary.phase = "Settling";
      summary.stage = Stage::Settle;
    } else if (!node.unreadable_notices.empty() || node.record) {
      summary.phase = node.unreadable_notices.empty() ? "Restoring" : "Unreadable";
    }
    return summary;
  }
  summary.deadline = stored_deadline_of(*summary.cause, node, now);
  if (summary.cause->action == Action::Report) {
    summary.hold = summary.cause->hold;
  } else if (node.record && summary.cause->action == Action::Drain) {
    add_drain(summary, node);
    summary.hold = summary.cause->paused_at ? summary.cause->hold : std::nullopt;
  } else if (node.record) {
    summary.stage = node.record->stage;
  }
  summary.phase = phase_of(summary);
  return summary;
}

}  // namespace lifeboat

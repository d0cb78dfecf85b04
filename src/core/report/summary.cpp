#include "core/report/summary.hpp"

#include <tuple>
#include <utility>

#include "core/notices/verdict.hpp"
#include "core/stages/conditions.hpp"

namespace lifeboat {
namespace {

std::string_view phase_of(const Node& node, const Notice& cause) {
  const Progress progress = node.progress();
  switch (cause.action) {
    case Action::None:
      return "Pending";
    case Action::Cordon:
      return "Cordoned";
    case Action::Drain:
      if (progress.finished) {
        return "Drained";
      }
      return progress.pods_gone ? "Finishing" : "Draining";
    default:
      break;
  }
  switch (cause.kind) {
    case NoticeKind::ScheduledEvent:
      return cause.harmless ? "Reported" : "Scheduled";
    case NoticeKind::SpotInterruption:
    case NoticeKind::RebalanceRecommendation:
      return "Reported";
    default:
      return "Waiting";
  }
}

}  // namespace

Summary summarize(const Node& node, const Policy& policy) {
  const auto rank = [&](const Notice& notice) {
    return std::tuple(-std::to_underlying(notice.action), deadline_of(notice, node, policy).value_or(Time::max()));
  };
  Summary summary;
  for (const Notice& notice : node.notices) {
    if (notice.is_active() && (summary.cause == nullptr || rank(notice) < rank(*summary.cause))) {
      summary.cause = &notice;
    }
  }
  if (summary.cause == nullptr) {
    if (!node.unreadable_notices.empty() || node.record) {
      summary.phase = node.unreadable_notices.empty() ? "Restoring" : "Unreadable";
    }
    return summary;
  }
  summary.deadline = deadline_of(*summary.cause, node, policy);
  summary.phase = phase_of(node, *summary.cause);
  const Condition* draining = node.find_condition(condition::draining);
  const std::string_view message = draining == nullptr ? "" : std::string_view(draining->message);
  if (node.progress().pods_gone) {
    summary.pods.count = 0;
    if (const auto found = message.rfind("Waiting for "); found != std::string_view::npos) {
      summary.last_wait = message.substr(found);
    }
  } else {
    summary.pods = read_pods_left(message);
  }
  return summary;
}

}  // namespace lifeboat

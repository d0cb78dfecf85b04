#include "core/repair/decision.hpp"

#include <algorithm>

#include "core/base/assert.hpp"
#include "core/notices/listing.hpp"

namespace lifeboat {
namespace {

bool is_active_repair(const Notice& notice) { return notice.is_active() && notice.source == source_name::repair; }

}  // namespace

std::string_view RepairDecision::phase_name() const {
  switch (phase) {
    case Phase::Tolerating:
      return "Tolerating";
    case Phase::Recovering:
      return "Recovering";
    case Phase::Held:
      return "Held";
    case Phase::Draining:
      return "Draining";
    case Phase::StepTaken:
      return episode && episode->step ? traits_of(*episode->step).under_way : "Draining";
  }
  assert_exhaustive();
}

const Notice* active_repair_notice(const Node& node) {
  const auto found = std::ranges::find_if(node.notices, is_active_repair);
  return found == node.notices.end() ? nullptr : &*found;
}

void apply_repair_decision(Node& node, const std::optional<Episode>& episode, const std::optional<Notice>& notice,
                           std::string_view why_ended, Time now) {
  const std::string stored = node.episode ? node.episode->stored : "";
  node.episode = episode;
  if (node.episode) {
    node.episode->stored = stored;
  }
  if (notice && active_repair_notice(node) == nullptr) {
    apply_report(node, *notice, now);
  }
  for (Notice& each : node.notices) {
    if (is_active_repair(each) && notice) {
      each.timeout = notice->timeout;
    } else if (is_active_repair(each)) {
      each.end(why_ended, now);
    }
  }
}

}  // namespace lifeboat

#include "core/repair/decision.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/assert.hpp"
#include "core/base/text.hpp"
#include "core/notices/listing.hpp"

namespace lifeboat {
namespace {

bool is_active_repair(const Notice& notice) { return notice.is_active() && notice.source == source_name::repair; }

}  // namespace

const Episode* RepairCandidate::episode() const {
  if (is_observed) {
    return observed;
  }
  return node->episode ? &*node->episode : nullptr;
}

const Notice* RepairCandidate::notice() const { return is_observed ? nullptr : active_repair_notice(*node); }

bool RepairCandidate::is_stopped_and_replaced() const {
  const Boxed<Episode>& stored = node->episode;
  return power == Power::Stopped && stored && stored->step_taken && stored->step && traits_of(*stored->step).terminates;
}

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
    case Phase::Observed:
      return "Observed";
    case Phase::StepTaken:
      if (candidate->is_stopped_and_replaced()) {
        return "Replaced";
      }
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
      each.consent = notice->consent;
      each.only_reboots = notice->only_reboots;
      each.cordon_only = notice->cordon_only;
    } else if (is_active_repair(each)) {
      each.end(why_ended, now);
    }
  }
}

std::string describe_intent(const RepairDecision& decision) {
  const RepairPolicy& policy = *decision.policy;
  std::vector<std::string> names;
  for (std::size_t index = 0; index < policy.steps.size(); ++index) {
    if (is_possible(policy, index, decision.candidate->means())) {
      names.push_back(policy.steps[index].name());
    }
  }
  return fmt::format("RepairPolicy {} only observes. For {} it would {} the node now, and take the steps: {}",
                     policy.name, excerpt(decision.episode->condition),
                     policy.steps.front().kind == StepKind::Cordon ? "cordon" : "drain", join(names, ", "));
}

std::string attempt_of(const Node& node) {
  const Visit* visit = node.visit_under_way();
  std::optional<Time> began = visit != nullptr && visit->is_at_steps() ? visit->step_began : std::nullopt;
  if (!began && node.episode && active_repair_notice(node) != nullptr) {
    began = node.episode->step_began;
  }
  if (!began) {
    return "";
  }
  const std::string name = notice_name(NoticeKind::Repair, node.uid, format_time(*began));
  return name.substr(name.rfind('-') + 1);
}

std::string withdraw_repair(Node& node, Time now) {
  if (node.unreadable_episode && node.unreadable_episode->from_later_release) {
    return "a later release of Lifeboat is repairing it";
  }
  if (node.episode && node.episode->step && active_repair_notice(node) != nullptr) {
    const Episode& episode = *node.episode;
    const StepTraits& step = traits_of(*episode.step);
    if (step.terminates) {
      return "its machine is being replaced";
    }
    if (!step.only_marks && episode.step_until > now) {
      return fmt::format("its repair is at the step {} until {}", episode.action.empty() ? step.name : episode.action,
                         format_whole_seconds(*episode.step_until));
    }
  }
  apply_repair_decision(node, std::nullopt, std::nullopt, ending::withdrawn, now);
  return "";
}

}  // namespace lifeboat

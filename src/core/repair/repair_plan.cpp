#include "core/repair/repair_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/base/text.hpp"
#include "core/notices/listing.hpp"
#include "core/repair/counts.hpp"

namespace lifeboat {
namespace {

using Health = Diagnosis::Health;
using Phase = RepairDecision::Phase;

// An earlier leader may have asked for the reboot that it did not live to record. By then that would show.
constexpr Duration time_for_reboot_to_show = 2min;

void forget_step(Episode& episode) {
  episode.step.reset();
  episode.step_began.reset();
  episode.step_taken = false;
  episode.boot_id.clear();
}

// One node's care, but for maxConcurrent.
class RepairPlanner {
 public:
  RepairPlanner(const RepairCandidate& candidate, const std::vector<Finding>& findings, const RepairCounts& counts,
                Time leading_since, Moment& moment)
      : candidate_(candidate),
        node_(*candidate.node),
        findings_(findings),
        counts_(counts),
        leading_since_(leading_since),
        moment_(moment) {}

  RepairDecision decide() && {
    decision_ = {.candidate = &candidate_, .episode = node_.episode};
    if (const Notice* notice = active_repair_notice(node_); notice != nullptr && node_.episode) {
      decision_.notice = *notice;
      note_whether_step_was_taken();
    } else if (node_.episode) {
      forget_step(episode());
    }
    const Finding* finding = governing_finding();
    decision_.policy = finding != nullptr ? finding->policy : nullptr;
    if (decision_.notice && episode().step == RepairStep::Replace && episode().step_taken) {
      decision_.phase = Phase::Replacing;  // There is no way back, whatever the node or the policy says now.
    } else if (finding == nullptr) {
      decision_.episode.reset();
      decision_.notice.reset();
    } else if (is_healthy(finding->diagnosis)) {
      recover();
    } else {
      continue_episode(finding->diagnosis);
      decision_.notice ? carry_on(finding->diagnosis) : consider_beginning(finding->diagnosis);
    }
    return std::move(decision_);
  }

 private:
  Episode& episode() { return *decision_.episode; }
  [[nodiscard]] const RepairPolicy& policy() const { return *decision_.policy; }
  [[nodiscard]] bool has_rebooted() const {
    return node_.episode && !node_.boot_id.empty() && node_.boot_id != node_.episode->boot_id;
  }

  void note_whether_step_was_taken() {
    Episode& stored = episode();
    const bool shows = stored.step == RepairStep::Reboot
                           ? has_rebooted()
                           : candidate_.power == Power::Gone && candidate_.owner.provider.empty();
    if (stored.step && !stored.step_taken && (candidate_.step_was_taken || shows)) {
      stored.step_taken = true;
      stored.steps_used += stored.step == RepairStep::Reboot ? 1 : 0;
    }
  }

  // The policy under which repair has begun, or else the one that is due first.
  [[nodiscard]] const Finding* governing_finding() const {
    const Finding* of_episode = nullptr;
    const Finding* first_due = nullptr;
    for (const Finding& finding : findings_) {
      of_episode = node_.episode && finding.policy->name == node_.episode->policy ? &finding : of_episode;
      if (finding.diagnosis.health == Health::Bad &&
          (first_due == nullptr || due_by(finding.diagnosis) < due_by(first_due->diagnosis))) {
        first_due = &finding;
      }
    }
    return decision_.notice || first_due == nullptr ? of_episode : first_due;
  }

  [[nodiscard]] Time due_by(const Diagnosis& diagnosis) const {
    return (decision_.episode ? decision_.episode->started : diagnosis.since) + diagnosis.toleration;
  }

  bool is_healthy(const Diagnosis& diagnosis) {
    // After a reboot, the other conditions say nothing until the kubelet is back.
    const bool was_rebooted = decision_.notice && episode().steps_used > 0 && candidate_.owner.can_reboot;
    return diagnosis.health == Health::Healthy && (!was_rebooted || node_.readiness == Readiness::Ready);
  }

  void recover() {
    decision_.phase = Phase::Recovering;
    episode().healthy_since = episode().healthy_since.value_or(moment_.now());
    const bool is_stable = moment_.has_reached(*episode().healthy_since + policy().stable_period);
    if (episode().step_taken && !has_rebooted() && !is_stable) {
      decision_.phase = Phase::Rebooting;  // The reboot is still to come.
      return;
    }
    decision_.notice.reset();
    decision_.ending = ending::recovered;
    forget_step(episode());
    if (is_stable) {
      decision_.episode.reset();
    }
  }

  void continue_episode(const Diagnosis& diagnosis) {
    const bool is_bad = diagnosis.health == Health::Bad;
    const auto healthy_since = decision_.episode ? episode().healthy_since : std::nullopt;
    // The last one can have ended while nobody led.
    const bool ended_unseen =
        !decision_.notice && is_bad && healthy_since && diagnosis.since >= *healthy_since + policy().stable_period;
    if (!decision_.episode || ended_unseen) {
      decision_.episode = Episode{.started = diagnosis.since, .stored = node_.episode ? node_.episode->stored : ""};
    }
    if (std::exchange(episode().policy, policy().name) != policy().name) {
      episode().steps_used = 0;
    }
    episode().healthy_since.reset();
    if (is_bad) {
      episode().condition = diagnosis.condition;
      decision_.due = due_by(diagnosis);
    }
  }

  void consider_beginning(const Diagnosis& diagnosis) {
    if (diagnosis.health != Health::Bad || !moment_.has_reached(due_by(diagnosis))) {
      return;
    }
    decision_.hold = brake();
    if (const auto backoff = replacement_backoff(policy(), candidate_.joined, episode()); backoff && !decision_.hold) {
      if (const Time until = std::max(due_by(diagnosis), candidate_.joined) + *backoff; !moment_.has_reached(until)) {
        decision_.hold = {.reason = "ReplacementsFailing",
                          .message = "it joined after a replacement and has failed too, so it waits until " +
                                     format_whole_seconds(until)};
      }
    }
    decision_.phase = decision_.hold ? Phase::Held : Phase::Draining;
    if (!decision_.hold) {
      decision_.notice = {
          .kind = NoticeKind::Repair,
          .source = std::string(repair_source),
          .id = format_time(moment_.now()),
          .code = candidate_.owner.provider,
          .description = fmt::format("RepairPolicy {} is repairing this node, for {} since {}", policy().name,
                                     episode().condition, format_whole_seconds(episode().started)),
          .timeout = policy().drain_timeout};
    }
  }

  void carry_on(const Diagnosis& diagnosis) {
    decision_.notice->timeout = policy().drain_timeout;
    if (episode().step_taken) {
      const Duration wait =
          policy().reboot_timeout.value_or(std::max(longest_toleration(diagnosis), policy().stable_period));
      if (!moment_.has_reached(episode().step_began.value_or(Time{}) + wait)) {
        decision_.phase = Phase::Rebooting;
        return;
      }
    }
    decision_.hold = brake();
    decision_.phase = decision_.hold ? Phase::Held : Phase::Draining;
    if (decision_.hold && !episode().step_taken) {
      // Left to itself, the drain would delete pods at its deadline.
      decision_.notice.reset();
      forget_step(episode());
    } else if (!decision_.hold && candidate_.drain_state.lets_machine_go()) {
      take_next_step();
    }
  }

  // While the kubelet is away no condition may match, and the wait must not shrink for that.
  [[nodiscard]] Duration longest_toleration(const Diagnosis& diagnosis) const {
    Duration longest = diagnosis.toleration;
    for (const BadCondition& each :
         policy().conditions.empty() ? candidate_.owner.default_conditions : policy().conditions) {
      const bool is_the_cause = fmt::format("{}={}", each.type, each.status) == decision_.episode->condition;
      longest = is_the_cause ? std::max(longest, each.toleration) : longest;
    }
    return longest;
  }

  void take_next_step() {
    const std::size_t index = *next_step(policy(), candidate_.owner, episode().steps_used, candidate_.power);
    const RepairStep step = policy().steps[index];
    if (episode().step != step || episode().step_taken || !episode().step_began) {
      episode().steps_used = index;
      episode().step = step;
      episode().step_began = moment_.now();
      episode().step_taken = false;
      episode().boot_id = node_.boot_id;
      return;
    }
    const Time began = *episode().step_began;
    if (step == RepairStep::Replace || began >= leading_since_ ||
        moment_.has_reached(began + time_for_reboot_to_show)) {
      decision_.order = step;
    }
  }

  std::optional<Hold> brake() {
    // Where policies overlap, the brakes of each that finds the node unhealthy apply.
    for (const Finding& finding : findings_) {
      const bool applies = finding.policy == &policy() || finding.diagnosis.health == Health::Bad;
      if (auto hold = applies ? counts_.hold_on(*finding.policy) : std::nullopt) {
        return hold;
      }
    }
    const Ownership& owner = candidate_.owner;
    if (node_.do_not_repair) {
      return Hold{.reason = "DoNotRepair", .message = "the Node has the annotation lifeboat.sh/do-not-repair"};
    }
    if (owner.refuses_repair) {
      return Hold{.reason = "DoNotRepair",
                  .message = owner.machine + " has the annotation cluster.x-k8s.io/skip-remediation"};
    }
    if (!owner.obstacle.empty()) {
      return Hold{.reason = owner.provider.empty() ? "NoSingleOwner" : "MachinePaused", .message = owner.obstacle};
    }
    if (!next_step(policy(), owner, episode().steps_used, candidate_.power)) {
      return Hold{.reason = "NoStepLeft", .message = why_no_step_is_left()};
    }
    return counts_.hold_on_zone_of(node_);
  }

  std::string why_no_step_is_left() {
    if (episode().steps_used >= policy().steps.size()) {
      return fmt::format("every step of RepairPolicy {} has been tried", policy().name);
    }
    return policy().steps.back() == RepairStep::Replace
               ? fmt::format("nothing would re-create {}", candidate_.owner.machine)
               : fmt::format("{} cannot be rebooted", candidate_.owner.machine);
  }

  const RepairCandidate& candidate_;
  const Node& node_;
  const std::vector<Finding>& findings_;
  const RepairCounts& counts_;
  Time leading_since_;
  Moment& moment_;
  RepairDecision decision_;
};

void limit_concurrency(RepairPlan& plan) {
  std::ranges::sort(plan.nodes, {}, [](const RepairDecision& each) {
    return std::tuple(!each.candidate->is_beginning, each.due.value_or(Time::max()),
                      std::string_view(each.candidate->node->name));
  });
  for (RepairDecision& decision : plan.nodes) {
    const Node& node = *decision.candidate->node;
    if (!decision.notice || (node.episode && active_repair_notice(node) != nullptr)) {
      continue;
    }
    const RepairPolicy& policy = *decision.policy;
    if (std::size_t& repairing = plan.reports.at(policy.name).repairing; repairing < policy.max_concurrent) {
      ++repairing;
    } else {
      decision.notice.reset();
      decision.phase = Phase::Held;
      decision.hold = {.reason = "TooManyRepairs",
                       .message = fmt::format("maxConcurrent of RepairPolicy {} allows {} at a time", policy.name,
                                              count_of(policy.max_concurrent, "repair"))};
    }
  }
}

}  // namespace

const Notice* active_repair_notice(const Node& node) {
  const auto found = std::ranges::find_if(
      node.notices, [](const Notice& each) { return each.is_active() && each.source == repair_source; });
  return found == node.notices.end() ? nullptr : &*found;
}

RepairPlan plan_repairs(const std::vector<RepairPolicy>& policies, const std::vector<RepairCandidate>& candidates,
                        Time leading_since, Time now) {
  RepairCounts counts(policies);
  std::vector<std::pair<const RepairCandidate*, std::vector<Finding>>> cases;
  for (const RepairCandidate& candidate : candidates) {
    const Node& node = *candidate.node;
    std::vector<Finding> findings = examine(node, candidate.owner, policies, now);
    counts.count(candidate, findings);
    const bool is_bad =
        std::ranges::any_of(findings, [](const Finding& each) { return each.diagnosis.health == Health::Bad; });
    // An episode from a later release is that release's business.
    const bool is_ours = !node.unreadable_episode || !node.unreadable_episode->from_later_release;
    if (is_ours && (is_bad || node.episode || candidate.is_beginning || active_repair_notice(node) != nullptr)) {
      cases.emplace_back(&candidate, std::move(findings));
    }
  }
  Moment moment(now);
  RepairPlan plan;
  for (const auto& [candidate, findings] : cases) {
    plan.nodes.push_back(RepairPlanner(*candidate, findings, counts, leading_since, moment).decide());
  }
  plan.reports = counts.reports;
  for (const RepairPolicy& policy : policies) {
    plan.reports.at(policy.name).hold = counts.hold_on(policy);
  }
  limit_concurrency(plan);
  plan.look_again = moment.next();
  return plan;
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
    if (each.is_active() && each.source == repair_source) {
      notice ? static_cast<void>(each.timeout = notice->timeout) : each.end(why_ended, now);
    }
  }
}

std::vector<std::string> warnings_for(const RepairPolicy& policy, const PolicyReport& report) {
  std::vector<std::string> warnings;
  const auto never = [&](std::string_view why) { warnings.push_back(fmt::format("It can never act: {}", why)); };
  if (!policy.mistake.empty()) {
    never(policy.mistake);
  } else if (policy.max_unhealthy.amount == 0 || policy.max_concurrent == 0) {
    never(policy.max_concurrent == 0 ? "maxConcurrent is 0" : "maxUnhealthy is 0");
  } else if (report.nodes == 0) {
    warnings.emplace_back("It cannot act: its nodeSelector matches no node");
  } else if (!report.can_act_on_a_node) {
    warnings.emplace_back("It cannot act: none of its nodes has an owner that can take one of its steps");
  }
  if (!report.overlaps.empty()) {
    warnings.push_back(
        fmt::format("It overlaps with {}: the policy that is due first repairs a node, within the brakes of all",
                    excerpt(join({report.overlaps.begin(), report.overlaps.end()}, ", "))));
  }
  return warnings;
}

}  // namespace lifeboat

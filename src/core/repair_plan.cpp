#include "core/repair_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/listing.hpp"
#include "core/repair_census.hpp"
#include "core/text.hpp"

namespace lifeboat {
namespace {

using Health = Diagnosis::Health;
using Phase = Care::Phase;

// An earlier leader may have asked for the reboot that it did not live to record. By then that would show.
constexpr Duration time_for_reboot_to_show = 2min;

void forget_step(Episode& episode) {
  episode.step.reset();
  episode.step_began.reset();
  episode.step_taken = false;
  episode.boot_id.clear();
}

// One node's care, but for maxConcurrent.
class Doctor {
 public:
  Doctor(const Patient& patient, const std::vector<Finding>& findings, const Census& census, Time leading_since,
         Moment& moment)
      : patient_(patient),
        node_(*patient.node),
        findings_(findings),
        census_(census),
        leading_since_(leading_since),
        moment_(moment) {}

  Care treat() && {
    care_ = {.patient = &patient_, .episode = node_.episode};
    if (const Notice* notice = active_repair_notice(node_); notice != nullptr && node_.episode) {
      care_.notice = *notice;
      note_whether_step_was_taken();
    } else if (node_.episode) {
      forget_step(episode());
    }
    const Finding* finding = governing_finding();
    care_.policy = finding != nullptr ? finding->policy : nullptr;
    if (care_.notice && episode().step == RepairStep::Replace && episode().step_taken) {
      care_.phase = Phase::Replacing;  // There is no way back, whatever the node or the policy says now.
    } else if (finding == nullptr) {
      care_.episode.reset();
      care_.notice.reset();
    } else if (is_healthy(finding->diagnosis)) {
      recover();
    } else {
      continue_episode(finding->diagnosis);
      care_.notice ? carry_on(finding->diagnosis) : consider_beginning(finding->diagnosis);
    }
    return std::move(care_);
  }

 private:
  Episode& episode() { return *care_.episode; }
  [[nodiscard]] const RepairPolicy& policy() const { return *care_.policy; }
  [[nodiscard]] bool has_rebooted() const {
    return node_.episode && !node_.boot_id.empty() && node_.boot_id != node_.episode->boot_id;
  }

  void note_whether_step_was_taken() {
    Episode& stored = episode();
    const bool shows = stored.step == RepairStep::Reboot
                           ? has_rebooted()
                           : patient_.power == Power::Gone && patient_.owner.provider.empty();
    if (stored.step && !stored.step_taken && (patient_.step_was_taken || shows)) {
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
    return care_.notice || first_due == nullptr ? of_episode : first_due;
  }

  [[nodiscard]] Time due_by(const Diagnosis& diagnosis) const {
    return (care_.episode ? care_.episode->started : diagnosis.since) + diagnosis.toleration;
  }

  bool is_healthy(const Diagnosis& diagnosis) {
    // After a reboot, the other conditions say nothing until the kubelet is back.
    const bool was_rebooted = care_.notice && episode().steps_used > 0 && patient_.owner.can_reboot;
    return diagnosis.health == Health::Healthy && (!was_rebooted || node_.readiness == Readiness::Ready);
  }

  void recover() {
    care_.phase = Phase::Recovering;
    episode().healthy_since = episode().healthy_since.value_or(moment_.now());
    const bool is_stable = moment_.has_reached(*episode().healthy_since + policy().stable_period);
    if (episode().step_taken && !has_rebooted() && !is_stable) {
      care_.phase = Phase::Rebooting;  // The reboot is still to come.
      return;
    }
    care_.notice.reset();
    care_.ending = ending::recovered;
    forget_step(episode());
    if (is_stable) {
      care_.episode.reset();
    }
  }

  void continue_episode(const Diagnosis& diagnosis) {
    const bool is_bad = diagnosis.health == Health::Bad;
    const auto healthy_since = care_.episode ? episode().healthy_since : std::nullopt;
    // The last one can have ended while nobody led.
    const bool ended_unseen =
        !care_.notice && is_bad && healthy_since && diagnosis.since >= *healthy_since + policy().stable_period;
    if (!care_.episode || ended_unseen) {
      care_.episode = Episode{.started = diagnosis.since, .stored = node_.episode ? node_.episode->stored : ""};
    }
    if (std::exchange(episode().policy, policy().name) != policy().name) {
      episode().steps_used = 0;
    }
    episode().healthy_since.reset();
    if (is_bad) {
      episode().condition = diagnosis.condition;
      care_.due = due_by(diagnosis);
    }
  }

  void consider_beginning(const Diagnosis& diagnosis) {
    if (diagnosis.health != Health::Bad || !moment_.has_reached(due_by(diagnosis))) {
      return;
    }
    care_.hold = brake();
    if (const auto backoff = replacement_backoff(policy(), patient_.joined, episode()); backoff && !care_.hold) {
      if (const Time until = std::max(due_by(diagnosis), patient_.joined) + *backoff; !moment_.has_reached(until)) {
        care_.hold = {.reason = "ReplacementsFailing",
                      .message = "it joined after a replacement and has failed too, so it waits until " +
                                 format_whole_seconds(until)};
      }
    }
    care_.phase = care_.hold ? Phase::Held : Phase::Draining;
    if (!care_.hold) {
      care_.notice = {
          .kind = NoticeKind::Repair,
          .source = std::string(repair_source),
          .id = format_time(moment_.now()),
          .code = patient_.owner.provider,
          .description = fmt::format("RepairPolicy {} is repairing this node, for {} since {}", policy().name,
                                     episode().condition, format_whole_seconds(episode().started)),
          .timeout = policy().drain_timeout};
    }
  }

  void carry_on(const Diagnosis& diagnosis) {
    care_.notice->timeout = policy().drain_timeout;
    if (episode().step_taken) {
      const Duration wait =
          policy().reboot_timeout.value_or(std::max(longest_toleration(diagnosis), policy().stable_period));
      if (!moment_.has_reached(episode().step_began.value_or(Time{}) + wait)) {
        care_.phase = Phase::Rebooting;
        return;
      }
    }
    care_.hold = brake();
    care_.phase = care_.hold ? Phase::Held : Phase::Draining;
    if (care_.hold && !episode().step_taken) {
      // Left to itself, the drain would delete pods at its deadline.
      care_.notice.reset();
      forget_step(episode());
    } else if (!care_.hold && patient_.standing.lets_machine_go()) {
      take_next_step();
    }
  }

  // While the kubelet is away no condition may match, and the wait must not shrink for that.
  [[nodiscard]] Duration longest_toleration(const Diagnosis& diagnosis) const {
    Duration longest = diagnosis.toleration;
    for (const BadCondition& each :
         policy().conditions.empty() ? patient_.owner.default_conditions : policy().conditions) {
      const bool is_the_cause = fmt::format("{}={}", each.type, each.status) == care_.episode->condition;
      longest = is_the_cause ? std::max(longest, each.toleration) : longest;
    }
    return longest;
  }

  void take_next_step() {
    const std::size_t index = *next_step(policy(), patient_.owner, episode().steps_used, patient_.power);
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
      care_.order = step;
    }
  }

  std::optional<Hold> brake() {
    // Where policies overlap, the brakes of each that finds the node unhealthy apply.
    for (const Finding& finding : findings_) {
      const bool applies = finding.policy == &policy() || finding.diagnosis.health == Health::Bad;
      if (auto hold = applies ? census_.hold_on(*finding.policy) : std::nullopt) {
        return hold;
      }
    }
    const Ownership& owner = patient_.owner;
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
    if (!next_step(policy(), owner, episode().steps_used, patient_.power)) {
      return Hold{.reason = "NoStepLeft", .message = why_no_step_is_left()};
    }
    return census_.hold_on_zone_of(node_);
  }

  std::string why_no_step_is_left() {
    if (episode().steps_used >= policy().steps.size()) {
      return fmt::format("every step of RepairPolicy {} has been tried", policy().name);
    }
    return policy().steps.back() == RepairStep::Replace
               ? fmt::format("nothing would re-create {}", patient_.owner.machine)
               : fmt::format("{} cannot be rebooted", patient_.owner.machine);
  }

  const Patient& patient_;
  const Node& node_;
  const std::vector<Finding>& findings_;
  const Census& census_;
  Time leading_since_;
  Moment& moment_;
  Care care_;
};

void limit_concurrency(RepairPlan& plan) {
  std::ranges::sort(plan.nodes, {}, [](const Care& each) {
    return std::tuple(!each.patient->is_beginning, each.due.value_or(Time::max()),
                      std::string_view(each.patient->node->name));
  });
  for (Care& care : plan.nodes) {
    const Node& node = *care.patient->node;
    if (!care.notice || (node.episode && active_repair_notice(node) != nullptr)) {
      continue;
    }
    const RepairPolicy& policy = *care.policy;
    if (std::size_t& repairing = plan.reports.at(policy.name).repairing; repairing < policy.max_concurrent) {
      ++repairing;
    } else {
      care.notice.reset();
      care.phase = Phase::Held;
      care.hold = {.reason = "TooManyRepairs",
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

RepairPlan plan_repairs(const std::vector<RepairPolicy>& policies, const std::vector<Patient>& patients,
                        Time leading_since, Time now) {
  Census census(policies);
  std::vector<std::pair<const Patient*, std::vector<Finding>>> cases;
  for (const Patient& patient : patients) {
    const Node& node = *patient.node;
    std::vector<Finding> findings = examine(node, patient.owner, policies, now);
    census.count(patient, findings);
    const bool is_bad =
        std::ranges::any_of(findings, [](const Finding& each) { return each.diagnosis.health == Health::Bad; });
    // An episode from a later release is that release's business.
    const bool is_ours = !node.unreadable_episode || !node.unreadable_episode->from_later_release;
    if (is_ours && (is_bad || node.episode || patient.is_beginning || active_repair_notice(node) != nullptr)) {
      cases.emplace_back(&patient, std::move(findings));
    }
  }
  Moment moment(now);
  RepairPlan plan;
  for (const auto& [patient, findings] : cases) {
    plan.nodes.push_back(Doctor(*patient, findings, census, leading_since, moment).treat());
  }
  plan.reports = census.reports;
  for (const RepairPolicy& policy : policies) {
    plan.reports.at(policy.name).hold = census.hold_on(policy);
  }
  limit_concurrency(plan);
  plan.look_again = moment.next();
  return plan;
}

void apply_care(Node& node, const std::optional<Episode>& episode, const std::optional<Notice>& notice,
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

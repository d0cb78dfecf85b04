#include "core/repair/repair_plan.hpp"

#include <algorithm>
#include <deque>
#include <tuple>

#include "core/base/assert.hpp"
#include "core/base/result.hpp"
#include "core/repair/node_planner.hpp"

namespace lifeboat {
namespace {

std::vector<Finding> examine(const RepairCandidate& candidate, const std::vector<RepairPolicy>& policies, Time now) {
  std::vector<Finding> findings;
  for (const RepairPolicy& policy : policies) {
    if (policy.selects(*candidate.node)) {
      const auto conditions = policy.conditions.empty() ? candidate.owner.default_conditions : policy.conditions;
      findings.push_back({.policy = &policy, .diagnosis = diagnose(*candidate.node, conditions, now)});
    }
  }
  return findings;
}

void count(const RepairCandidate& candidate, const std::vector<Finding>& findings, RepairPlan& plan, RepairView& view) {
  const Node& node = *candidate.node;
  for (const Finding& finding : findings) {
    PolicyReport& report = plan.reports[finding.policy->name];
    ++report.nodes;
    report.unhealthy += finding.is_bad() ? 1 : 0;
    report.can_act_on_a_node =
        report.can_act_on_a_node || next_step(*finding.policy, candidate.owner, 0, Power::Unknown);
    for (const Finding& other : findings) {
      if (other.policy != finding.policy) {
        report.overlaps.insert(other.policy->name);
      }
    }
  }
  if (const auto report = node.episode ? plan.reports.find(node.episode->policy) : plan.reports.end();
      report != plan.reports.end() && active_repair_notice(node) != nullptr) {
    ++report->second.repairing;
  }
  // An outage of a zone shows in nodes that no policy selects, too.
  ZoneHealth& zone = view.zones[std::string(zone_of(node))];
  ++zone.nodes;
  zone.unhealthy += std::ranges::any_of(findings, &Finding::is_bad) || node.readiness == Readiness::Unreachable ? 1 : 0;
}

bool needs_decision(const RepairCandidate& candidate, const std::vector<Finding>& findings) {
  const Node& node = *candidate.node;
  // An episode from a later release is that release's business.
  const bool is_readable = !node.unreadable_episode || !node.unreadable_episode->from_later_release;
  return is_readable && (std::ranges::any_of(findings, &Finding::is_bad) || node.episode || candidate.is_beginning ||
                         active_repair_notice(node) != nullptr);
}

std::optional<Hold> find_hold(const std::map<std::string, Hold>& holds, const std::string& name) {
  const auto found = holds.find(name);
  return found == holds.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

RepairPlan plan_repairs(const std::vector<RepairPolicy>& policies, const std::vector<RepairCandidate>& candidates,
                        const AskAdmission& ask, Time now) {
  Moment moment(now);
  RepairPlan plan;
  RepairView view;
  std::ranges::for_each(policies, [&](const RepairPolicy& policy) { plan.reports[policy.name]; });
  std::deque<std::pair<const Node*, RepairPlanner>> planners;
  for (const RepairCandidate& candidate : candidates) {
    std::vector<Finding> findings = examine(candidate, policies, now);
    count(candidate, findings, plan, view);
    if (needs_decision(candidate, findings)) {
      auto& [node, planner] =
          planners.emplace_back(candidate.node, RepairPlanner(candidate, std::move(findings), moment));
      if (auto request = planner.assess()) {
        view.requests.push_back(std::move(*request));
      }
    }
  }
  for (const RepairPolicy& policy : policies) {
    const PolicyReport& report = plan.reports.at(policy.name);
    view.policies[policy.name] = {.mistake = policy.mistake,
                                  .paused = policy.paused,
                                  .max_unhealthy = policy.max_unhealthy,
                                  .max_concurrent = policy.max_concurrent,
                                  .nodes = report.nodes,
                                  .unhealthy = report.unhealthy,
                                  .repairing = report.repairing};
  }

  const Admissions admissions = ask(std::move(view));

  for (auto& [node, planner] : planners) {
    const RepairDecision& decision =
        plan.nodes.emplace_back(std::move(planner).decide(find_hold(admissions.held_repairs, node->name)));
    const bool begins = decision.notice && (!node->episode || active_repair_notice(*node) == nullptr);
    assert_that((!begins && !decision.order) || admissions.repairs.contains(node->name),
                "a repair goes on only if it is admitted");
    if (begins) {
      ++plan.reports.at(decision.policy->name).repairing;
    }
  }
  for (auto& [name, report] : plan.reports) {
    report.hold = find_hold(admissions.held_policies, name);
  }
  std::ranges::sort(plan.nodes, {}, [](const RepairDecision& each) {
    return std::tuple(each.due.value_or(Time::max()), std::string_view(each.candidate->node->name));
  });
  plan.look_again = moment.next();
  return plan;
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

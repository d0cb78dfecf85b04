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
  if (candidate.is_stopped_and_replaced()) {
    return;
  }
  const bool is_bad = std::ranges::any_of(findings, &Finding::is_bad);
  if (node.is_control_plane() || candidate.owner.is_control_plane) {
    view.control_plane.push_back({.node = &node, .is_unhealthy = is_bad});
  }
  for (const Finding& finding : findings) {
    PolicyReport& report = plan.reports[finding.policy->name];
    ++report.nodes;
    report.unhealthy += finding.is_bad() ? 1 : 0;
    report.can_act_on_a_node = report.can_act_on_a_node || next_step(*finding.policy, 0, {candidate.owner});
    for (const Finding& other : findings) {
      if (other.policy != finding.policy) {
        report.overlaps.insert(other.policy->name);
      }
    }
  }
  if (const auto report = node.episode ? plan.reports.find(node.episode->policy) : plan.reports.end();
      report != plan.reports.end() && candidate.notice() != nullptr) {
    ++report->second.repairing;
  }
  // An outage of a zone shows in nodes that no policy selects, too.
  ZoneHealth& zone = view.zones[std::string(zone_of(node))];
  ++zone.nodes;
  zone.unhealthy += is_bad || node.readiness == Readiness::Unreachable ? 1 : 0;
}

bool needs_decision(const RepairCandidate& candidate, const std::vector<Finding>& findings) {
  const Node& node = *candidate.node;
  // An episode from a later release is that release's business.
  const bool is_readable = !node.unreadable_episode || !node.unreadable_episode->from_later_release;
  return is_readable && (std::ranges::any_of(findings, &Finding::is_bad) || candidate.episode() != nullptr ||
                         candidate.is_beginning || candidate.notice() != nullptr);
}

void add_startups(const RepairSnapshot& subject, RepairPlan& plan, RepairView& view, RequeueClock& clock) {
  for (const NodelessMachine& machine : subject.nodeless) {
    const auto decision = judge_startup(machine, subject.policies, clock);
    if (!decision) {
      continue;
    }
    PolicyReport& report = plan.reports.at(decision->policy->name);
    ++report.nodes;
    ++report.unhealthy;
    report.can_act_on_a_node = true;
    if (machine.owner.is_being_deleted) {
      ++report.repairing;
    } else {
      view.requests.push_back(request_for(*decision, subject.outages, clock));
    }
    plan.startups.push_back(*decision);
  }
}

PolicyLoad load_of(const RepairPolicy& policy, const PolicyReport& report, Time now) {
  return {.spec_error = policy.spec_error,
          .paused = policy.paused,
          .observes = policy.observes,
          .takes_control_plane = policy.takes_control_plane,
          .control_planes_expected = control_planes_expected(policy, now),
          .max_unhealthy = policy.max_unhealthy,
          .max_concurrent = policy.max_concurrent,
          .nodes = report.nodes,
          .unhealthy = report.unhealthy,
          .repairing = report.repairing};
}

std::optional<Hold> find_hold(const std::map<std::string, Hold>& holds, const std::string& name) {
  const auto found = holds.find(name);
  return found == holds.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

RepairPlan plan_repairs(const RepairSnapshot& subject, const AskAdmission& ask, Time now) {
  RequeueClock clock(now);
  RepairPlan plan;
  RepairView view{.unreadable = subject.unreadable};
  std::ranges::for_each(subject.policies, [&](const RepairPolicy& policy) { plan.reports[policy.name]; });
  std::deque<std::pair<const RepairCandidate*, RepairPlanner>> planners;
  for (const RepairCandidate& candidate : subject.candidates) {
    std::vector<Finding> findings = examine(candidate, subject.policies, now);
    count(candidate, findings, plan, view);
    if (needs_decision(candidate, findings)) {
      planners.emplace_back(&candidate, RepairPlanner(candidate, std::move(findings), clock));
    }
  }
  add_startups(subject, plan, view, clock);
  for (const RepairPolicy& policy : subject.policies) {
    view.policies[policy.name] = load_of(policy, plan.reports.at(policy.name), now);
  }
  for (auto& [candidate, planner] : planners) {
    if (auto request = planner.assess(view, subject.outages)) {
      view.requests.push_back(std::move(*request));
    }
  }
  plan.control_planes = view.control_plane.size();

  const Admissions admissions = ask(std::move(view));
  for (auto& [candidate, planner] : planners) {
    const std::string& name = candidate->node->name;
    const RepairDecision& decision =
        plan.nodes.emplace_back(std::move(planner).decide(find_hold(admissions.held_repairs, name)));
    const bool begins = decision.notice && (candidate->episode() == nullptr || candidate->notice() == nullptr);
    assert_that((!begins && decision.order == nullptr) || admissions.repairs.contains(name),
                "a repair goes on only if it is admitted");
    if (begins) {
      ++plan.reports.at(decision.policy->name).repairing;
    }
  }
  for (StartupDecision& decision : plan.startups) {
    decision.hold = find_hold(admissions.held_repairs, decision.machine->pseudo_node.name);
  }
  for (auto& [name, report] : plan.reports) {
    report.hold = find_hold(admissions.held_policies, name);
  }
  std::ranges::sort(plan.nodes, {}, [](const RepairDecision& each) {
    return std::tuple(each.due.value_or(Time::max()), std::string_view(each.candidate->node->name));
  });
  plan.requeue_time = clock.next();
  return plan;
}

std::vector<std::string> warnings_for(const RepairPolicy& policy, const PolicyReport& report) {
  std::vector<std::string> warnings;
  const auto never = [&](std::string_view why) { warnings.push_back(fmt::format("It can never act: {}", why)); };
  if (!policy.spec_error.empty()) {
    never(policy.spec_error);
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

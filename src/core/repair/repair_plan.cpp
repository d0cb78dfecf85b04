#include "core/repair/repair_plan.hpp"

#include <algorithm>
#include <deque>
#include <tuple>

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

void count(const RepairCandidate& candidate, const std::vector<Finding>& findings, RepairView& view) {
  const Node& node = *candidate.node;
  if (candidate.is_stopped_and_replaced()) {
    return;
  }
  const bool is_bad = std::ranges::any_of(findings, &Finding::is_bad);
  if (node.is_control_plane() || candidate.owner.is_control_plane) {
    view.control_plane.push_back({.node = &node, .is_unhealthy = is_bad});
  }
  for (const Finding& finding : findings) {
    PolicyLoad& report = view.policies.at(finding.policy->name);
    ++report.nodes;
    report.unhealthy += finding.is_bad() ? 1 : 0;
    report.can_act_on_a_node = report.can_act_on_a_node || next_step(*finding.policy, 0, {candidate.owner});
    for (const Finding& other : findings) {
      if (other.policy != finding.policy) {
        report.overlaps.insert(other.policy->name);
      }
    }
  }
  // A node that is out of steps no longer counts, or it would hold up all other repairs until a person came.
  if (const Operation* repair = node.repair(); repair != nullptr && repair->phase != Operation::Phase::Failed &&
                                               candidate.notice() != nullptr &&
                                               view.policies.contains(repair->spec_name)) {
    ++view.policies.at(repair->spec_name).repairing;
  }
  // An outage of a zone shows in nodes that no policy selects, too.
  ZoneHealth& zone = view.zones[std::string(zone_of(node))];
  ++zone.nodes;
  zone.unhealthy += is_bad || node.readiness == Readiness::Unreachable ? 1 : 0;
}

bool needs_decision(const RepairCandidate& candidate, const std::vector<Finding>& findings) {
  const Node& node = *candidate.node;
  // A repair by a later release is that release's business.
  const bool is_readable = !node.unreadable_repair || !node.unreadable_repair->from_later_release;
  return is_readable && (std::ranges::any_of(findings, &Finding::is_bad) || candidate.repair() != nullptr ||
                         candidate.is_beginning || candidate.notice() != nullptr);
}

std::vector<RepairRequest> add_startups(const RepairSnapshot& snapshot, RepairPlan& plan, RepairView& view,
                                        RequeueClock& clock) {
  std::vector<RepairRequest> requests;
  for (const NodelessMachine& machine : snapshot.nodeless) {
    const auto decision = judge_startup(machine, snapshot.policies, clock);
    if (!decision) {
      continue;
    }
    PolicyLoad& report = view.policies.at(decision->policy->name);
    ++report.nodes;
    ++report.unhealthy;
    report.can_act_on_a_node = true;
    if (machine.owner.is_being_deleted) {
      ++report.repairing;
    } else {
      requests.push_back(request_for(*decision, snapshot.outages, clock));
    }
    plan.startups.push_back(*decision);
  }
  return requests;
}

}  // namespace

RepairPlan plan_repairs(const RepairSnapshot& snapshot, RequeueClock& clock) {
  RepairPlan plan;
  RepairView view{.cluster = snapshot.cluster, .unreadable = snapshot.unreadable};
  for (const RepairPolicy& policy : snapshot.policies) {
    view.policies[policy.name] = {.policy = &policy,
                                  .control_planes_expected = control_planes_expected(policy, clock.now())};
  }
  std::deque<std::pair<const Node*, RepairPlanner>> planners;
  for (const RepairCandidate& candidate : snapshot.candidates) {
    std::vector<Finding> findings = examine(candidate, snapshot.policies, clock.now());
    count(candidate, findings, view);
    if (needs_decision(candidate, findings)) {
      planners.emplace_back(candidate.node, RepairPlanner(candidate, std::move(findings), clock));
    }
  }
  std::vector<RepairRequest> requests = add_startups(snapshot, plan, view, clock);
  for (auto& [node, planner] : planners) {
    if (auto request = planner.assess(view, snapshot.outages)) {
      requests.push_back(std::move(*request));
    }
  }

  plan.reports = view.policies;
  const std::map<std::string, Hold> holds = admit_repairs(std::move(requests), view);
  const auto hold_on = [&](const Node& node) {
    return holds.contains(node.name) ? std::optional(holds.at(node.name)) : std::nullopt;
  };
  for (auto& [node, planner] : planners) {
    const RepairDecision& decision = plan.nodes.emplace_back(std::move(planner).decide(hold_on(*node)));
    if (decision.notice && decision.candidate->notice() == nullptr) {
      ++plan.reports.at(decision.policy->name).repairing;
    }
  }
  for (StartupDecision& decision : plan.startups) {
    decision.hold = hold_on(decision.machine->pseudo_node);
  }
  plan.control_planes = view.control_plane.size();

  std::ranges::sort(plan.nodes, {}, [](const RepairDecision& each) {
    return std::tuple(each.due.value_or(Time::max()), std::string_view(each.candidate->node->name));
  });

  return plan;
}

std::vector<std::string> warnings_for(const PolicyLoad& report) {
  const RepairPolicy& policy = *report.policy;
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

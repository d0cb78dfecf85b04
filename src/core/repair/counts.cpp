#include "core/repair/counts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"

namespace lifeboat {
namespace {

constexpr std::size_t smallest_zone_held = 3;

std::string_view zone_of(const Node& node) { return node.labels.find("topology.kubernetes.io/zone").value_or(""); }

bool is_bad(const Finding& finding) { return finding.diagnosis.health == Diagnosis::Health::Bad; }

}  // namespace

std::vector<Finding> examine(const Node& node, const Ownership& owner, const std::vector<RepairPolicy>& policies,
                             Time now) {
  std::vector<Finding> findings;
  for (const RepairPolicy& policy : policies) {
    if (policy.selects(node)) {
      findings.push_back(
          {.policy = &policy,
           .diagnosis = diagnose(node, policy.conditions.empty() ? owner.default_conditions : policy.conditions, now)});
    }
  }
  return findings;
}

RepairCounts::RepairCounts(const std::vector<RepairPolicy>& policies) {
  for (const RepairPolicy& policy : policies) {
    reports[policy.name];
  }
}

void RepairCounts::count(const RepairCandidate& candidate, const std::vector<Finding>& findings) {
  const Node& node = *candidate.node;
  for (const Finding& finding : findings) {
    PolicyReport& report = reports[finding.policy->name];
    ++report.nodes;
    report.unhealthy += is_bad(finding) ? 1 : 0;
    report.can_act_on_a_node =
        report.can_act_on_a_node || next_step(*finding.policy, candidate.owner, 0, Power::Unknown);
    for (const Finding& other : findings) {
      if (other.policy != finding.policy) {
        report.overlaps.insert(other.policy->name);
      }
    }
  }
  if (const auto report = node.episode ? reports.find(node.episode->policy) : reports.end();
      report != reports.end() && active_repair_notice(node) != nullptr) {
    ++report->second.repairing;
  }
  // An outage of a zone shows in nodes that no policy selects, too.
  Zone& zone = zones_[zone_of(node)];
  ++zone.nodes;
  zone.unhealthy += std::ranges::any_of(findings, is_bad) || node.readiness == Readiness::Unreachable ? 1 : 0;
}

std::optional<Hold> RepairCounts::hold_on(const RepairPolicy& policy) const {
  if (!policy.mistake.empty()) {
    return Hold{.reason = "InvalidSpec", .message = policy.mistake};
  }
  if (policy.paused) {
    return Hold{.reason = "Paused", .message = fmt::format("RepairPolicy {} is paused", policy.name)};
  }
  const PolicyReport& report = reports.at(policy.name);
  if (const std::size_t most = policy.max_unhealthy.rounded_up(report.nodes); report.unhealthy > most) {
    return Hold{.reason = "TooManyUnhealthy",
                .message = fmt::format("{} of the {} of RepairPolicy {} are unhealthy, and maxUnhealthy allows {}",
                                       report.unhealthy, count_of(report.nodes, "node"), policy.name, most)};
  }
  return std::nullopt;
}

std::optional<Hold> RepairCounts::hold_on_zone_of(const Node& node) const {
  const Zone& zone = zones_.at(zone_of(node));
  if (zone_of(node).empty() || zone.nodes < smallest_zone_held || zone.unhealthy * 2 <= zone.nodes) {
    return std::nullopt;
  }
  return Hold{
      .reason = "ZoneUnhealthy",
      .message = fmt::format("{} of the {} nodes in zone {} are unhealthy", zone.unhealthy, zone.nodes, zone_of(node))};
}

}  // namespace lifeboat

#include "core/admission/repair_holds.hpp"

#include "core/base/result.hpp"

namespace lifeboat {
namespace {

using enum HoldReason;

constexpr std::size_t smallest_zone_held = 3;

// Where policies overlap, the holds of each that finds the node unhealthy apply.
std::optional<Hold> by_policies(const RepairRequest& request, const RepairView& view) {
  auto hold = hold_on_policy(request.policy, view.policies.at(request.policy));
  for (const std::string& other : request.other_policies) {
    hold = hold ? hold : hold_on_policy(other, view.policies.at(other));
  }
  return hold;
}

std::optional<Hold> by_machine(const RepairRequest& request, const RepairView& /*view*/) {
  const Ownership& owner = *request.owner;
  if (request.node->do_not_repair) {
    return Hold{DoNotRepair, "the Node has the annotation lifeboat.sh/do-not-repair"};
  }
  if (owner.refuses_repair) {
    return Hold{DoNotRepair, owner.machine + " has the annotation cluster.x-k8s.io/skip-remediation"};
  }
  if (!owner.obstacle.empty()) {
    return Hold{owner.provider.empty() ? NoSingleOwner : MachinePaused, owner.obstacle};
  }
  if (!request.why_no_step_is_left.empty()) {
    return Hold{NoStepLeft, request.why_no_step_is_left};
  }
  return std::nullopt;
}

std::optional<Hold> by_zone(const RepairRequest& request, const RepairView& view) {
  const auto found = view.zones.find(zone_of(*request.node));
  if (found == view.zones.end() || found->first.empty()) {
    return std::nullopt;
  }
  const auto& [name, zone] = *found;
  if (zone.nodes < smallest_zone_held || zone.unhealthy * 2 <= zone.nodes) {
    return std::nullopt;
  }
  return Hold{ZoneUnhealthy,
              fmt::format("{} of the {} nodes in zone {} are unhealthy", zone.unhealthy, zone.nodes, name)};
}

std::optional<Hold> by_backoff(const RepairRequest& request, const RepairView& /*view*/) {
  if (!request.backoff_until) {
    return std::nullopt;
  }
  return Hold{ReplacementsFailing, "it joined after a replacement and has failed too, so it waits until " +
                                       format_whole_seconds(*request.backoff_until)};
}

std::optional<Hold> by_concurrency(const RepairRequest& request, const RepairView& view) {
  const PolicyLoad& load = view.policies.at(request.policy);
  if (request.state == RepairRequest::State::UnderWay || load.repairing < load.max_concurrent) {
    return std::nullopt;
  }
  return Hold{TooManyRepairs, fmt::format("maxConcurrent of RepairPolicy {} allows {} at a time", request.policy,
                                          count_of(load.max_concurrent, "repair"))};
}

}  // namespace

std::optional<Hold> hold_on_policy(const std::string& name, const PolicyLoad& load) {
  if (!load.mistake.empty()) {
    return Hold{InvalidSpec, load.mistake};
  }
  if (load.paused) {
    return Hold{Paused, fmt::format("RepairPolicy {} is paused", name)};
  }
  if (const std::size_t most = load.max_unhealthy.rounded_up(load.nodes); load.unhealthy > most) {
    return Hold{TooManyUnhealthy,
                fmt::format("{} of the {} of RepairPolicy {} are unhealthy, and maxUnhealthy allows {}", load.unhealthy,
                            count_of(load.nodes, "node"), name, most)};
  }
  return std::nullopt;
}

std::optional<Hold> hold_on_repair(const RepairRequest& request, const RepairView& view) {
  for (const auto check : {by_policies, by_machine, by_zone, by_backoff, by_concurrency}) {
    if (auto hold = check(request, view)) {
      return hold;
    }
  }
  return std::nullopt;
}

}  // namespace lifeboat

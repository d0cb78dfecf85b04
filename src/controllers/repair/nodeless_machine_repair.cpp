#include "controllers/repair/nodeless_machine_repair.hpp"

#include <algorithm>

#include "core/report/events.hpp"

namespace lifeboat::repair {
namespace {

std::string describe_fault(const StartupDecision& decision) {
  return decision.machine->has_failed
             ? "it has failed"
             : "no Node has joined for it within " + format_duration(*decision.policy->startup_timeout);
}

}  // namespace

void NodelessMachineRepair::carry_out(const RepairPlan& plan, bool is_observed) {
  const auto earlier = std::exchange(reported_[is_observed], {});
  for (const StartupDecision& decision : plan.startups) {
    const Ownership& owner = decision.machine->owner;
    const std::string news(decision.hold ? name_of(decision.hold->reason) : decision.phase_name());
    reported_[is_observed][owner.identity] = news;
    if (const auto reported = earlier.find(owner.identity); reported != earlier.end() && reported->second == news) {
      continue;
    }
    const providers::MachineApi& api = *owners_.api(owner.provider);
    const providers::Machine& machine = *api.machines().find(decision.machine->key);
    if (decision.hold && !is_observed) {
      services_.client.metrics().add(metric::repair_holds, {news});
      api.emit_event(machine, repair_hold_event(*decision.hold));
    } else if (!decision.hold && is_observed) {
      api.emit_event(machine,
                     {.reason = "RepairObserved",
                      .message = fmt::format("RepairPolicy {} only observes. It would replace the Machine, as {}",
                                             decision.policy->name, describe_fault(decision))});
    } else if (decision.replaces() && services_.effects.permit("replace a Machine", {{"machine", machine.key()}})) {
      queue_.add(owner.provider + " " + machine.key());
    }
  }
}

// Its Node may have joined unseen, so the Nodes and the Machine are read, and everything is decided once more.
Task<WorkQueue::Pass> NodelessMachineRepair::replace(std::string provider_and_key) {
  const auto space = provider_and_key.find(' ');
  providers::MachineApi& api = *owners_.api(provider_and_key.substr(0, space));
  const std::string key = provider_and_key.substr(space + 1);
  co_await services_.fleet.catch_up().reach(services_.loop.now());
  const providers::Machine* found = api.machines().find(key);
  if (found == nullptr) {
    co_return std::nullopt;
  }
  const providers::Machine listed = *found;
  const auto pauses = services_.caches.pauses();
  CO_RETURN_IF_ERROR(co_await pauses->confirm_none_covers(listed.labels, services_.client.now()));
  const auto is_there = co_await api.refresh(listed);
  auto round = replan_();
  if (!is_there || !round) {
    co_return fail("the Machine cannot be read");
  }
  const auto decision = std::ranges::find_if(round->plan.startups, [&](const StartupDecision& each) {
    return each.machine->key == key && each.machine->owner.provider == api.name() && each.replaces();
  });
  if (!*is_there || decision == round->plan.startups.end()) {
    reported_[false].clear();  // Should it be due after all, the next round is to bring it back here.
    co_return std::nullopt;
  }
  const providers::Machine machine = *api.machines().find(key);
  const std::string policy_uid = decision->policy->uid;
  const ReplacementHistory replacements = history_after_replacing(*decision->policy, decision->machine->joined(),
                                                                  machine.created, 0, services_.client.now());
  const KubeEvent kube_event{.reason = "RepairReplace",
                             .message = fmt::format("RepairPolicy {} is replacing the Machine, as {}",
                                                    decision->policy->name, describe_fault(*decision))};
  round.reset();
  if (const auto sent = co_await api.send(terminate_machine(api.platform(), machine).value()); !sent) {
    if (sent.error().code != 409 && std::exchange(failure_reported_, sent.error().text()) != sent.error().text()) {
      api.emit_event(machine, repair_failure_event(sent.error().text()));
    }
    co_return fail("{}", sent.error().text());
  }
  inputs_.note_replacement(policy_uid, replacements);
  api.emit_event(machine, kube_event);
  co_return std::nullopt;
}

}  // namespace lifeboat::repair

#include "controllers/repair/observe_mode.hpp"

namespace lifeboat::repair {

void ObserveMode::describe(RepairCandidate& candidate) const {
  candidate.steps = checks_.status_of(*candidate.node, nullptr, {});
  const auto found = observed_.find(candidate.node->name);
  if (found != observed_.end() && found->second.node_uid == candidate.node->uid) {
    candidate.observed = &found->second.repair;
  }
}

void ObserveMode::report(const RepairPlan& plan, RequeueClock& clock) {
  std::map<std::string, Observed> observed;
  for (const RepairDecision& decision : plan.nodes) {
    const Node& node = *decision.candidate->node;
    if (!decision.repair) {
      continue;
    }
    const std::string reported = decision.candidate->observed != nullptr ? observed_.at(node.name).last_reported : "";
    const std::string news(decision.hold ? name_of(decision.hold->reason) : decision.phase_name());
    const bool is_news = (decision.hold || decision.phase == RepairDecision::Phase::Observed) && reported != news;
    if (is_news) {
      services_.fleet.emit_event(
          node,
          {.reason = "RepairObserved",
           .message = decision.hold ? fmt::format("RepairPolicy {} only observes. Its repair would be held ({}): {}",
                                                  decision.policy->name, news, decision.hold->message)
                                    : describe_intent(decision)});
    }
    observed[node.name] = {
        .node_uid = node.uid, .repair = *decision.repair, .last_reported = is_news ? news : reported};
  }
  check_steps(plan, checks_, clock);
  observed_ = std::move(observed);
}

}  // namespace lifeboat::repair

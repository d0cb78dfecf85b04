#include "controllers/maintenance/steps.hpp"

#include "providers/registry/step_call.hpp"

namespace lifeboat::maintenance {
namespace {

constexpr Duration life_of_check = 5s;

}  // namespace

Steps::Steps(const providers::Services& services, providers::Owners& owners, Replan replan,
             std::function<void()> on_change)
    : services_(services),
      owners_(owners),
      replan_(std::move(replan)),
      on_change_(std::move(on_change)),
      router_(services, owners, on_change_),
      tasks_(services.loop) {}

providers::StepRequest Steps::request_for_step(const Maintenance& maintenance, const Node& node, const Step& step) {
  return {.step = step,
          .node = node,
          .policy_kind = "Maintenance",
          .policy = maintenance.name,
          .policy_uid = maintenance.uid};
}

void Steps::follow(const Maintenance& maintenance) const {
  for (const Step& step : maintenance.steps) {
    if (!step.action.empty()) {
      router_.follow(step, {});
    }
  }
}

void Steps::follow(const Node& node, const Visit& visit) const {
  if (visit.is_at_steps() && visit.step && visit.step != StepKind::Remediation) {
    router_.follow({.kind = *visit.step}, owners_.of(node));
  }
}

Task<StepCheck> Steps::confirm(providers::StepRequest order) {
  const Ownership owner = owners_.of(order.node);
  providers::StepProvider* provider = router_.of(order.step, owner);
  if (owner.guard) {
    co_return StepCheck{.hold = owner.guard};
  }
  if (provider == nullptr) {
    const std::string why = owner.obstacle.empty() ? "nothing would re-create " + owner.machine : owner.obstacle;
    co_return StepCheck{.hold = Hold{HoldReason::MissingPrerequisite, why}};
  }
  co_return co_await providers::confirm_step(services_.loop, *provider, std::move(order));
}

std::optional<StepCheck> Steps::check(const Maintenance& maintenance, const Node& node) {
  Check& check = checks_[node.name];
  check.is_wanted = true;
  const std::string subject = fmt::format("{} {} {}", node.uid, maintenance.uid, maintenance.generation);
  if (check.is_asking) {
    return check.subject == subject && check.answer && check.answer->hold ? check.answer : std::nullopt;
  }
  if (check.subject != subject) {
    check = {.subject = subject};
  } else if (services_.loop.now() < check.answered + life_of_check) {
    return check.answer;
  }
  std::vector<providers::StepRequest> orders;
  for (const Step& step : maintenance.steps) {
    if (!traits_of(step.kind).only_marks) {
      orders.push_back(request_for_step(maintenance, node, step));
      orders.back().is_check_only = !services_.effects.permit_silently();
    }
  }
  if (orders.empty()) {
    return StepCheck{};
  }
  check.is_asking = true;
  tasks_.spawn(look_into(std::move(orders)));
  return check.answer && check.answer->hold ? check.answer : std::nullopt;
}

Task<> Steps::look_into(std::vector<providers::StepRequest> orders) {
  StepCheck answer;
  for (auto order = orders.begin(); order != orders.end() && !answer.hold; ++order) {
    answer = co_await confirm(*order);
    if (answer.hold) {
      answer.hold->message = fmt::format("in steps, {} cannot be taken for node {}: {}", order->step.name(),
                                         order->node.name, answer.hold->message);
    }
  }
  Check& check = checks_.at(orders.front().node.name);
  check.answer = std::move(answer);
  check.answered = services_.loop.now();
  check.is_asking = false;
  on_change_();
}

void Steps::describe(VisitCase& subject) const {
  const Visit& visit = subject.visit;
  if (!visit.is_at_steps() || !visit.step) {
    return;
  }
  subject.step_object = router_.step_object_of(subject.node);
  subject.owner_takes_step = owners_.of(subject.node).can_take(*visit.step);
  if (visit.step_began < subject.responsible_since) {
    subject.maybe_asked = subject.responsible_since;
  }
  if (const auto attempt = attempts_.find(subject.node.name);
      attempt != attempts_.end() && attempt->second.id == attempt_of(subject.node)) {
    subject.step_was_taken = attempt->second.was_taken;
    subject.maybe_asked = std::max(subject.maybe_asked, attempt->second.unanswered);
    subject.read_error = attempt->second.read_error;
  }
}

bool Steps::is_calling(const std::string& node_name) const {
  const auto attempt = attempts_.find(node_name);
  return attempt != attempts_.end() && attempt->second.is_calling;
}

void Steps::keep_only(const std::set<std::string>& node_names) {
  std::erase_if(attempts_, [&](const auto& each) { return !each.second.is_busy && !node_names.contains(each.first); });
  std::erase_if(checks_, [](const auto& each) { return !each.second.is_asking && !each.second.is_wanted; });
  for (auto& [name, check] : checks_) {
    check.is_wanted = false;
  }
}

void Steps::take(const std::string& node_name) {
  Attempt& attempt = attempts_[node_name];
  if (attempt.is_busy) {
    return;
  }
  if (const std::string id = attempt_of(*services_.evacuations.nodes().find(node_name)); attempt.id != id) {
    attempt = {.id = id};
  }
  attempt.is_busy = true;
  tasks_.spawn(try_once(node_name));
}

Task<> Steps::try_once(std::string node_name) {
  Result<> taken;
  if (const auto order = replan_(node_name)) {
    const providers::StepProvider* confirmed = nullptr;
    taken = co_await providers::call_afresh(services_, *order, reconfirm(*order, confirmed),
                                            decide_and_call(node_name, confirmed));
  }
  Attempt& attempt = attempts_.at(node_name);
  if (!taken && taken.error().may_have_taken_effect) {
    attempt.unanswered = services_.client.now();
  }
  attempt.is_calling = false;
  if (const Node* node = services_.evacuations.nodes().find(node_name); !taken && node != nullptr) {
    if (attempt.read_error != taken.error().message) {
      attempt.read_error = taken.error().message;
      services_.evacuations.emit_event(
          *node, {.reason = "MaintenanceBlocked",
                  .message = "A step cannot be taken, and will be tried again: " + attempt.read_error,
                  .warning = true});
    }
    on_change_();
    co_await services_.loop.sleep(attempt.pauses.next(services_.loop));
  }
  attempt.is_busy = false;
  on_change_();
}

Task<Result<>> Steps::reconfirm(providers::StepRequest order, const providers::StepProvider*& confirmed) {
  confirmed = router_.of(order.step, owners_.of(order.node));
  const StepCheck check = co_await confirm(std::move(order));
  co_return check.hold ? fail("{}", check.hold->message) : Result<>();
}

Task<Result<>> Steps::decide_and_call(std::string node_name, const providers::StepProvider* const& confirmed) {
  const auto order = replan_(node_name);
  Attempt& attempt = attempts_.at(node_name);
  if (!order || attempt_of(order->node) != attempt.id) {
    co_return {};
  }
  const Ownership owner = owners_.of(order->node);
  providers::StepProvider* provider = router_.of(order->step, owner);
  if (provider == nullptr || provider != confirmed || owner.guard) {
    co_return fail("the node's owner has changed");
  }
  attempt.is_calling = true;
  const auto called = co_await provider->take_step(*order);
  attempt.was_taken = called.has_value();
  co_return called;
}

}  // namespace lifeboat::maintenance

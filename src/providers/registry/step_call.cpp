#include "providers/registry/step_call.hpp"

#include "engine/watches/pause_watch.hpp"

namespace lifeboat::providers {

Task<StepCheck> confirm_step(Loop& loop, StepProvider& provider, StepRequest order) {
  try {
    co_return co_await provider.confirm(order);
  } catch (const std::exception& failure) {
    loop.on_task_failure("node/" + order.node.name, failure);
    co_return StepCheck{.hold = Hold{HoldReason::StepFailing, failure.what()}, .is_transient = true};
  }
}

Task<Result<>> call_afresh(const Services& services, const StepRequest& order, Task<Result<>> confirm,
                           Task<Result<>> decide_and_call) {
  try {
    if (traits_of(order.step.kind).terminates) {
      co_await services.evacuations.catch_up().reach(services.loop.now());
    }
    if (auto confirmed = co_await confirm; !confirmed) {
      co_return confirmed;
    }
    const auto pauses = services.evacuations.services().caches.pauses();
    if (auto unpaused = co_await pauses->confirm_none_covers(order.node.labels, services.client.now()); !unpaused) {
      co_return unpaused;
    }
    if (auto fresh = co_await services.evacuations.refresh(order.node.name); !fresh) {
      co_return fresh;
    }
    co_return co_await decide_and_call;
  } catch (const std::exception& failure) {
    services.loop.on_task_failure("node/" + order.node.name, failure);
    co_return fail("{}", failure.what());
  }
}

}  // namespace lifeboat::providers

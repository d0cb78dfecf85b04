#pragma once

#include "providers/base/provider.hpp"
#include "providers/base/services.hpp"

// The way to a provider, for repair and for maintenance. An exception in one is that node's trouble alone.
namespace lifeboat::providers {

Task<StepCheck> confirm_step(Loop& loop, StepProvider& provider, StepRequest order);

// The machine is confirmed, and the node is read. Then `decide_and_call` must decide everything once more, with no wait
// between that and its call. What cannot be undone also rests on all the other nodes, so for that they are read first.
Task<Result<>> call_afresh(const Services& services, const StepRequest& order, Task<Result<>> confirm,
                           Task<Result<>> decide_and_call);

}  // namespace lifeboat::providers

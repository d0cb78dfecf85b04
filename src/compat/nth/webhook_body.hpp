#pragma once

#include "report/webhooks.hpp"
#include "runtime/json.hpp"

// A webhook's body is a Go template over NTH's fields, so that its users' templates keep working.
namespace lifeboat::nth {

json::object webhook_data(const DrainResult& result, const InstanceFacts& facts);

// Fails on a template that cannot be rendered. `loop` and `facts` must outlive the function.
Result<report::Webhooks::MakeBody> webhook_body_maker(const Loop& loop, const Log& log,
                                                      const report::WebhookSettings& settings,
                                                      const InstanceFacts& facts);

}  // namespace lifeboat::nth

#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/model/drain_result.hpp"
#include "core/model/notice.hpp"
#include "net/network.hpp"
#include "runtime/log.hpp"

// compat/nth has all that exists only so that Lifeboat can take the place of aws-node-termination-handler (NTH). These
// are NTH's names for things, which its users' templates, alerts and log queries go by.
namespace lifeboat::nth {

constexpr std::string_view name = "aws-node-termination-handler";

// "SPOT_ITN", and "SPOT_ITN_MONITOR" or "SQS_MONITOR".
std::string kind_of(const Notice& notice);
std::string monitor_of(const Notice& notice);

// Fills in what instance metadata says of the instance, and tries for some minutes if it does not answer.
Task<> learn_instance_facts(Loop& loop, std::shared_ptr<net::HttpClient> http, Log log, InstanceFacts& facts);

// It is there, if only empty, once all that can be learnt has been.
constexpr std::string_view last_instance_fact = "account-id";

}  // namespace lifeboat::nth

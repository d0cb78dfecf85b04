#pragma once

#include <memory>

#include "core/model/drain_result.hpp"
#include "net/network.hpp"
#include "runtime/log.hpp"

namespace lifeboat::nth {

// Fills in what instance metadata says of the instance, and tries for some minutes if it does not answer.
Task<> learn_instance_facts(Loop& loop, std::shared_ptr<net::HttpClient> http, Log log, InstanceFacts& facts);

// It is there, if only empty, once all that can be learnt has been.
constexpr std::string_view last_instance_fact = "account-id";

}  // namespace lifeboat::nth

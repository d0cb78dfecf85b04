#pragma once

#include <string>
#include <string_view>

#include "core/model/notice.hpp"

// compat/nth has all that exists only so that Lifeboat can take the place of aws-node-termination-handler (NTH). These
// are NTH's names for things, which its users' templates, alerts and log queries go by.
namespace lifeboat::nth {

constexpr std::string_view name = "aws-node-termination-handler";

// "SPOT_ITN", and "SPOT_ITN_MONITOR" or "SQS_MONITOR".
std::string kind_of(const Notice& notice);
std::string monitor_of(const Notice& notice);

}  // namespace lifeboat::nth

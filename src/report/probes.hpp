#pragma once

#include <string_view>

#include "net/network.hpp"
#include "runtime/metrics.hpp"

namespace lifeboat::report {

// The liveness path always answers 200, since a restart mends nothing that a probe could see. /readyz answers 503,
// with the cause, unless `readiness` holds. /metrics is there if there are `metrics`.
net::Response answer_probe(const net::Request& request, std::string_view liveness_path, const Result<>& readiness,
                           const Metrics* metrics);

}  // namespace lifeboat::report

#pragma once

#include <string>
#include <vector>

#include "kube/client.hpp"

// Helm installs a chart's CRDs, and never upgrades them. The API server then drops each field that they lack, unseen.
namespace lifeboat::store {

// By kind.
struct CrdFaults {
  std::vector<std::string> outdated;
  std::vector<std::string> missing;
};

constexpr std::string_view how_to_update_crds =
    "Helm does not upgrade CRDs: run kubectl apply --server-side --force-conflicts -f on the chart's crds/ folder";

// From the server's OpenAPI document, which anyone may read.
Task<kube::ApiResult<CrdFaults>> read_crds(kube::Client& client);
std::string describe(const CrdFaults& faults);

}  // namespace lifeboat::store

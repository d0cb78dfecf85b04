#pragma once

#include <optional>
#include <string>

#include "core/model/evacuator_id.hpp"
#include "kube/client.hpp"

// A controller's Lease, as others read it: to find a controller, or to learn whether the one that has a node lives.
namespace lifeboat::store {

constexpr std::string_view election_label = "lifeboat.sh/election";
constexpr std::string_view successor_key = "lifeboat.sh/successor";

struct LeadingController {
  EvacuatorId evacuator;
  std::string pod_name;
  std::string renewed;
};

// A controller that holds its Lease, in that namespace or by default in any, if there is one.
Task<kube::ApiResult<std::optional<LeadingController>>> find_leader(kube::Client& client,
                                                                    std::string namespace_name = "");

// `lease` is "namespace/name".
Task<kube::ApiResult<std::optional<LeadingController>>> read_leader(kube::Client& client, std::string lease);

// Those of every install.
Task<kube::ApiResult<std::vector<LeadingController>>> find_leaders(kube::Client& client,
                                                                   std::string namespace_name = "");

}  // namespace lifeboat::store

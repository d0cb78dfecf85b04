#pragma once

#include <string_view>

#include "core/model/node.hpp"
#include "core/model/ownership.hpp"
#include "core/model/policy.hpp"
#include "core/notices/verdict.hpp"

namespace lifeboat {

constexpr std::string_view load_balancer_exclusion_label = "node.kubernetes.io/exclude-from-external-load-balancers";
constexpr std::string_view out_of_service_taint_key = "node.kubernetes.io/out-of-service";

// Whether the node was marked for a notice that can no longer be read, and so may still stand.
bool is_marked_for_unreadable_notice(const Node& node);

// Makes the node's cordon, taints, label and record what the verdict calls for, undoing only what the record lists.
// Without `with_extras`, no taint or label is added.
void mark(Node& node, const Verdict& verdict, const Progress& progress, const Policy& policy, bool with_extras);

// Has Kubernetes free the pods and volumes of a marked node whose machine is off, and stop that once it runs again.
void mark_power(Node& node, Power power);

}  // namespace lifeboat

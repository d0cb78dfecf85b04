#pragma once

#include <vector>

#include "core/model/pod.hpp"
#include "core/model/pod_rule.hpp"

namespace lifeboat {

bool selects(const PodRule& rule, const Pod& pod);

// A rule can name thousands of namespaces, and all of a Node's annotations share 256 KiB. So unless the rules are
// short, a node's terms hold only what decides about its own `pods`, and what they have `stored` for pods that have
// gone. The first rule always stays, as a sign that there are rules from its source.
std::vector<PodRule> narrow_rules(const PodRuleList& rules, const std::vector<const Pod*>& pods,
                                  const std::vector<PodRule>& stored = {});

}  // namespace lifeboat

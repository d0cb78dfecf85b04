#pragma once

#include <map>

#include "core/admission/cluster_view.hpp"
#include "core/model/hold.hpp"

// Taking too many nodes down at once is an outage of our own making. Every drain that can wait, whatever its cause,
// passes this one function before its node is cordoned. It says for each either "now" or one reason why not.
namespace lifeboat {

struct Admissions {
  std::vector<std::string> drains;          // In the order in which they go.
  std::map<std::string, Hold> held_drains;  // By the node's name.
};

Admissions admit(const ClusterView& cluster, const Limits& limits);

}  // namespace lifeboat

#pragma once

#include <string>
#include <vector>

#include "cli/context.hpp"

// A `drain` that does the work itself can time out or be interrupted with nobody to carry on. It must not leave a pod
// out of its ReplicaSet, nor a placeholder, nor a node that waits for its turn, nor a claim that makes the next
// evacuator wait for it.
namespace lifeboat::cli {

struct UnfinishedDrains {
  EvacuatorId self;
  std::vector<std::string> own_nodes;
  std::string batch;
  std::vector<std::string> waiting_nodes;
  std::vector<std::string> others_detached_pods;  // On the nodes that another evacuator goes on with.
};

// Adds what it did, and what it could not, to the exit message. It takes a few seconds at most.
Task<> shut_down(Context& context, UnfinishedDrains drains);

}  // namespace lifeboat::cli

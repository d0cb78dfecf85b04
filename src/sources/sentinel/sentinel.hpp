#pragma once

#include "engine/services.hpp"
#include "runtime/task.hpp"

// A package manager says that a node needs a reboot by leaving a file, which only that node can see. The agent turns it
// into a condition, which a Maintenance can go by.
namespace lifeboat::sentinel {

// Keeps the node's condition RebootRequired for good.
Task<> keep_condition(const engine::Services& services, Log log, std::string node_name, std::string path,
                      Duration delay);

}  // namespace lifeboat::sentinel

#pragma once

#include <vector>

#include "core/model/labels.hpp"

namespace lifeboat {

// A node that meets any one of these is a spot node.
std::vector<Requirement> signs_of_interruptible();
bool is_interruptible(const NodeLabels& labels);

}  // namespace lifeboat

#pragma once

#include <vector>

#include "core/model/labels.hpp"

// Each platform labels its spot nodes in its own way, and both the operator and `plan` need to find them.
namespace lifeboat {

// A node that meets any one of these is a spot node.
std::vector<Requirement> signs_of_interruptible();
bool is_interruptible(const LabelSet& labels);

}  // namespace lifeboat

#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "core/model/share.hpp"

namespace lifeboat {

// How many drains that can wait may run at a time. The defaults are in the option table.
struct Limits {
  Share max_in_group;
  std::vector<std::string> group_labels;  // The first that a node has names its group.
  std::optional<std::size_t> max_in_cluster;
  bool is_stated = false;  // A person has given max_in_group, so no Maintenance or command can raise it.
};

}  // namespace lifeboat

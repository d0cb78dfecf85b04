#include "core/admission/pacing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

namespace lifeboat {

std::string group_of(const Node& node, const Pacing& pacing) {
  for (const std::string& label : pacing.group_labels) {
    if (const auto value = node.labels.find(label)) {
      return fmt::format("{}={}", label, *value);
    }
  }
  return "";
}

bool is_control_plane(const Node& node) {
  return node.labels.find("node-role.kubernetes.io/control-plane") ||
         node.labels.find("node-role.kubernetes.io/master");
}

Admissions admit(std::vector<Contender> contenders, const std::map<std::string, std::size_t>& group_sizes,
                 const Pacing& pacing) {
  std::map<std::string, std::size_t> slots_taken;
  const Node* control_plane = nullptr;
  const auto take_slot = [&](const Node& node) {
    ++slots_taken[group_of(node, pacing)];
    control_plane = is_control_plane(node) ? &node : control_plane;
  };
  for (const Contender& each : contenders) {
    if (each.drain_state.stage == DrainState::Stage::Draining) {
      take_slot(*each.node);
    }
  }
  std::erase_if(contenders, [](const Contender& each) { return each.drain_state.stage != DrainState::Stage::Waiting; });
  std::ranges::sort(contenders, {},
                    [](const Contender& each) { return std::tie(each.drain_state.rank, each.node->name); });

  Admissions admissions;
  for (const Contender& each : contenders) {
    const Node& node = *each.node;
    const std::string group = group_of(node, pacing);
    const auto size = group_sizes.find(group);
    const std::size_t slots =
        std::max(pacing.most_drains.rounded_down(size == group_sizes.end() ? 1 : size->second), 1UZ);
    if (control_plane != nullptr && is_control_plane(node)) {
      admissions.held_back[node.name] = fmt::format("control-plane node {} is being drained", control_plane->name);
    } else if (slots_taken[group] >= slots) {
      admissions.held_back[node.name] =
          fmt::format("{} may run at a time among the nodes with {}", count_of(slots, "drain"),
                      group.empty() ? "no node group label" : group);
    } else {
      take_slot(node);
      admissions.admitted.push_back(node.name);
    }
  }
  return admissions;
}

}  // namespace lifeboat

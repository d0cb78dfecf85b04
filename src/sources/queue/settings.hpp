#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "core/base/time.hpp"

namespace lifeboat::queue {

// Every cluster that follows NTH's guide has it, so it does not say whose an instance is.
constexpr std::string_view default_managed_tag = "aws-node-termination-handler/managed";

// The defaults are in the option table.
struct Settings {
  std::string url;
  Seconds visibility{};
  int max_polls = 8;  // At a time, while there is a backlog.
  bool check_tag = false;
  bool names_groups = false;  // An instance's group is wanted even if its tags are not.
  std::string managed_tag;
  std::string cluster_name;
  std::vector<std::string> hook_names;  // Empty means all, but for those beside one that is named for Lifeboat.
  bool completes_every_hook = false;    // Even those, as aws-node-termination-handler does.
  Duration unknown_node_wait{};
  bool deletes_foreign = false;
  std::optional<Seconds> heartbeat_interval;
  std::optional<Seconds> heartbeat_until;
  std::optional<Seconds> completion_delay;

  [[nodiscard]] bool lists_hook(const std::string& name) const { return std::ranges::count(hook_names, name) > 0; }
  [[nodiscard]] bool owns_hook(const std::string& name) const { return hook_names.empty() || lists_hook(name); }
};

}  // namespace lifeboat::queue

#pragma once

#include "core/maintenance/windows.hpp"
#include "core/model/node.hpp"
#include "core/model/share.hpp"

// A Maintenance as a value, and what it says about one node taken alone.
namespace lifeboat {

struct Maintenance {
  std::string name;
  std::string uid;
  std::string resource_version;
  std::int64_t generation = 0;
  Time created;
  bool is_deleted = false;

  std::string reason;  // From its annotation: who asked for it, and why.

  std::vector<Requirement> selector;
  std::vector<std::string> node_names;                    // If there are any, only these.
  std::vector<std::pair<std::string, std::string>> when;  // Conditions, each with its status. Empty for once.
  std::vector<Step> steps;
  Share max_unavailable{.amount = 1};
  std::vector<StartWindow> windows;
  std::vector<std::string> hold_while;
  Duration give_up_drain_after = 1h;  // Zero for never.
  Duration return_timeout = 15min;
  std::size_t max_failures = 0;
  bool makes_room = false;
  bool replaces_first = false;
  bool force = false;
  bool paused = false;
  std::string spec_error;  // Why the spec cannot be read. Then no node starts.

  // From its status.
  bool is_complete = false;
  std::size_t nodes_counted = 0;
  std::size_t pool_size = 0;  // Before its machines were replaced.
  std::string status;         // As it is stored.

  [[nodiscard]] bool is_standing() const { return !when.empty(); }
  [[nodiscard]] bool replaces() const { return !steps.empty() && traits_of(steps.back().kind).terminates; }
  [[nodiscard]] bool only_reboots() const;
  [[nodiscard]] bool selects(const Node& node) const;
  // Of the nodes that it selects, a standing one is for all, and the other kind for those that were there.
  [[nodiscard]] bool is_for(const Node& node) const { return is_standing() || node.created <= created; }
  // Since when one of its conditions has held.
  [[nodiscard]] std::optional<Time> cause_on(const Node& node) const;
  // Of a node that it is for.
  [[nodiscard]] bool is_due(const Node& node) const;
  [[nodiscard]] const Step* find_step(const std::string& step_name) const;
};

Operation begin_operation(const Maintenance& maintenance, const Node& node, std::size_t max_unavailable, Time now);

// As the status says it: "Rebooting".
std::string_view describe_phase(const Operation& operation);

}  // namespace lifeboat

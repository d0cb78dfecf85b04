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

Visit begin_visit(const Maintenance& maintenance, const Node& node, const std::string& controller, Time now);

// Makes that the node's visit for that UID, or with none removes it, and makes the node's notice follow.
void apply_visit(Node& node, const std::string& uid, const std::optional<Visit>& visit, Time now);

const Notice* notice_of(const Node& node, const Visit& visit);

// For `restore`: ends the node's visits and clears their failures, and they then count as done. It returns why not,
// while a step may be at work.
std::string withdraw_visits(Node& node, Time now);

// As the status says it: "Rebooting".
std::string_view describe_phase(const Visit& visit);

}  // namespace lifeboat

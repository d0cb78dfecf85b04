#pragma once

#include "core/maintenance/node_record.hpp"
#include "core/maintenance/windows.hpp"
#include "core/model/constraints.hpp"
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
  Duration soak{};
  bool takes_control_plane_first = false;
  std::size_t max_failures = 0;
  std::optional<bool> makes_room;
  std::optional<bool> replaces_first;
  bool force = false;
  bool paused = false;
  std::string spec_error;  // Why the spec cannot be read. Then no node starts.

  // From its status.
  bool is_complete = false;
  bool lacks_records = false;     // It has a status without them: an earlier release's, or one under an outdated CRD.
  bool has_outdated_crd = false;  // This release has written its records, and the API server has dropped them.
  NodeRecords records;
  std::optional<Time> last_progress;
  std::size_t nodes_counted = 0;  // With those that have left the pool.
  std::size_t pool_size = 0;      // Before its machines were replaced.
  std::string status;             // As it is stored.

  [[nodiscard]] bool is_standing() const { return !when.empty(); }
  [[nodiscard]] bool replaces() const { return !steps.empty() && traits_of(steps.back().kind).terminates; }
  [[nodiscard]] bool only_reboots() const;
  [[nodiscard]] bool selects(const Node& node) const;
  // Of the nodes that it selects, a standing one is for all, and the other kind for those that were there.
  [[nodiscard]] bool is_for(const Node& node) const { return is_standing() || node.created <= created; }
  // Since when one of its conditions has held.
  [[nodiscard]] std::optional<Time> cause_on(const Node& node) const;
  // Of a node that it is for.
  [[nodiscard]] bool is_due(const Node& node, RequeueClock& clock) const;
  // Whether the node has one of the conditions in `when`, be it with another status.
  [[nodiscard]] bool is_reported_on(const Node& node) const;
  // A standing one comes back by itself to a node that it has not done.
  [[nodiscard]] bool tries_again(const Operation& operation) const {
    return is_standing() && (operation.is_skipped || operation.has_given_up_drain());
  }
  [[nodiscard]] const Step* find_step(const std::string& step_name) const;
};

Operation begin_operation(const Maintenance& maintenance, const Node& node, std::size_t max_unavailable, Time now,
                          MachineFacts::Surge surge = MachineFacts::Surge::None);
// Takes the steps, and what follows from them, from the spec as it is now.
void take_steps_from(const Maintenance& maintenance, Operation& operation);

// As the status says it: "Rebooting".
std::string_view describe_phase(const Operation& operation);

}  // namespace lifeboat

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/json.hpp"

namespace lifeboat::simulation {

struct App {
  std::string name;
  std::string kind;        // Deployment, StatefulSet, DaemonSet, Pod, or Job, which gets a pod on each node that joins.
  std::vector<int> nodes;  // Where its first pods are.
  Seconds grace{};
  Seconds stops_in{};
  std::optional<std::int64_t> min_available;
  std::string drain;  // The values of its two annotations.
  std::string order;
  bool is_safe_to_evict = true;  // Only a bare pod's matters.
  Seconds starts_in{2};
  std::int64_t max_unavailable = 1;  // Of its update strategy.
  bool has_drain_rule = false;       // That says what `drain` does, in place of the annotation.
  bool is_gang = false;              // When one of its pods is told to stop, its controller stops the others.
  bool lacks_room = false;           // Its new pods fit on no node, until all that blocks is lifted.

  [[nodiscard]] bool has_replicas() const { return kind == "Deployment" || kind == "StatefulSet"; }
};

// A cause for a drain, or a fault. world.cpp lists them.
struct Happening {
  Duration at{};
  std::string what;
  int subject = 0;  // A node or, for a fault, a process.
  Seconds time{};   // How long it takes, lasts or allows.
  std::string variant;
};

struct RepairRules {
  json::value spec;
  Duration toleration{};
  std::optional<Duration> drain_timeout;
  std::int64_t max_concurrent = 0;
  std::int64_t max_unhealthy = 0;
  bool takes_control_plane = false;
  bool terminates_ungrouped = false;
};

struct Scenario {
  // The other nodes have none, since polling is most of what a run costs.
  static constexpr int nodes_with_agents = 2;

  static Scenario read(JsonView document);

  [[nodiscard]] bool has_flag(std::string_view flag) const;
  [[nodiscard]] std::optional<std::string> value_of(std::string_view flag) const;
  [[nodiscard]] bool has_machines() const { return value_of("--machine-api").has_value(); }

  int nodes = 0;
  int groups = 1;
  int control_planes = 0;
  int unreplaced = 0;  // So many of the first nodes have machines that nothing would re-create.
  bool has_reboot_job = false;
  int controllers = 0;
  std::string agents;  // Empty, "full" or "report-only".
  bool queue = false;
  Seconds hook_timeout{};  // Zero if the group has no hooks.
  std::optional<Seconds> machine_drain_timeout;
  std::optional<RepairRules> repair;
  json::value maintenance;  // The spec of one, which a happening makes, or null.
  int unlucky_node = -1;    // Its Jobs fail, or its reboot goes as `mishap` says.
  std::string mishap;       // "job-fails", "never-returns", "registers-again" or "registers-later".
  std::vector<std::string> policy_flags;
  std::vector<std::string> controller_flags;
  std::vector<App> apps;
  std::vector<Happening> happenings;

  // Until `calm`, this share of requests and messages meets with a fault.
  double noise = 0;
  Duration calm{};
  // Then budgets are lifted, and people and machines end whatever would otherwise last.
  Duration relief{};

  std::string forging_node;  // It writes forged annotations until the relief, and may be harmed by them.
};

// What a seed's scenario can have on top.
struct Extras {
  bool has_forger = false;
  bool has_guard = false;  // With drains by other tools.
};

// The document that Scenario::read takes.
json::value generate_scenario(std::uint64_t seed, Extras extras);

}  // namespace lifeboat::simulation

#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/model/node.hpp"

// What one process's flags say, and who that process is. It counts only where a node has no stored terms yet:
// core/terms settles it into those, and the stages read nothing else. The defaults are in the option table.
namespace lifeboat {

// For standing in for another tool, whose marks on a node differ from ours.
struct MarkStyle {
  bool (*wants_taint)(const Notice&) = nullptr;
  void (*add_labels)(Node&, Record&, const Notice&) = nullptr;
};

struct EvacuatorPolicy {
  bool drain_on_spot = false;
  bool drain_on_maintenance = false;
  bool drain_on_lifecycle = false;
  bool cordon_on_rebalance = false;
  bool drain_on_rebalance = false;
  bool cordon_only = false;

  Duration rebalance_expiry{};
  Duration rebalance_min_node_age{};
  Duration maintenance_lead_time{};
  // By event code. No duration means that the event is only reported.
  std::map<std::string, std::optional<Duration>, std::less<>> maintenance_lead_times;
  Seconds node_termination_grace{};
  bool node_termination_grace_is_given = false;
  std::optional<Duration> gcp_preemption_notice;
  AtDeadline at_deadline = AtDeadline::Delete;
  Duration stalled_drain_timeout{};  // Zero for never.
  bool settle_timeout_is_given = false;
  std::string placeholder_image;
  DrainRules rules{.protects_workloads = true};
  MarkStyle mark_style;
  bool posts_at_most_once = false;  // A webhook for each drain, as NTH, and not at least one for each notice.

  EvacuatorId self;
  std::set<std::string_view> own_sources;  // Those of source_name that run in this process.
  std::string own_node_name;
  std::string own_pod_namespace;
  std::string own_pod_name;
};

}  // namespace lifeboat

#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "core/base/time.hpp"

namespace lifeboat {

enum class AtDeadline : std::uint8_t { Delete, Wait };

// What the operator chose. One policy serves every source. The defaults are in the option table.
struct Policy {
  bool drain_on_spot = false;
  bool drain_on_maintenance = false;
  bool drain_on_lifecycle = false;
  bool cordon_on_rebalance = false;
  bool drain_on_rebalance = false;
  bool cordon_only = false;
  bool hears_of_hooks = false;  // This process reads the queue.

  Duration rebalance_expiry{};
  Duration rebalance_min_node_age{};
  Duration maintenance_lead_time{};
  // By event code. No duration means that the event is only reported.
  std::map<std::string, std::optional<Duration>, std::less<>> maintenance_lead_times;
  Seconds node_termination_grace{};

  bool taint_node = false;
  std::string taint_effect;
  bool exclude_from_load_balancers = false;
  bool out_of_service_taint = false;

  std::optional<Seconds> pod_termination_grace;
  bool replace_first = false;
  AtDeadline at_deadline = AtDeadline::Delete;
  Duration volume_detach_timeout{};
  Duration load_balancer_drain_time{};

  bool waits_for_daemons = false;
  bool waits_for_local_data = false;

  // In aws-node-termination-handler's place: its labels, Events, metrics and log lines.
  bool speaks_as_nth = false;
  int log_format = 1;
  std::optional<Time> booted;  // This machine, if the process is its agent.

  std::string own_pod_namespace;
  std::string own_pod_name;
  bool evicts_own_pod = false;  // Last of all. Otherwise it stays.
};

}  // namespace lifeboat

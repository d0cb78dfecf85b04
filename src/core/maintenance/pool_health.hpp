#pragma once

#include "core/maintenance/pool_plan.hpp"

// A Maintenance that will never get anywhere looks like one that has nothing to do. These tell the two apart.
namespace lifeboat {

constexpr Duration time_until_stalled = 1h;
constexpr Duration time_until_overdue = 7 * 24h;

// Sets the report's `last_progress`, `is_stalled` and `overdue`.
void judge_health(PoolReport& report, RequeueClock& clock);
// What a person has to see to. Each is empty unless it holds.
std::string describe_halt(const PoolReport& report);
std::string describe_stall(const PoolReport& report);
std::string describe_overdue(const PoolReport& report);

std::string describe_impossible_step(const std::string& step, const std::string& node_name, const Hold& hold);

// Takes the node of each of the controller's Ready replicas. Empty unless there are several, and all on one.
std::string describe_crowded_replicas(const std::vector<std::string>& nodes);

// What keeps it from ever acting, as far as its spec and the nodes that it selects show. Its status and
// `lifeboat check` both say this.
std::vector<std::string> warnings_for(const Maintenance& maintenance, const std::vector<const Node*>& members,
                                      bool has_prometheus);

}  // namespace lifeboat

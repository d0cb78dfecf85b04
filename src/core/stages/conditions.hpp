#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/model/node.hpp"
#include "core/notices/verdict.hpp"

namespace lifeboat {

namespace condition {
constexpr std::string_view draining = "TerminationHandlerDraining";
constexpr std::string_view drain_in_progress = "DrainInProgress";
constexpr std::string_view drained = "Drained";
constexpr std::string_view maintenance_planned = "MaintenancePlanned";
constexpr std::string_view terminating = "Terminating";
}  // namespace condition

bool is_lifeboat_condition_type(std::string_view type);
bool says_draining(const Node& node);

// `Terminating`, which follows from the notices alone, so that a report-only agent can write it too.
void set_terminating_condition(Node& node, Moment& moment);
void set_maintenance_condition(Node& node, Moment& moment);

// Without a `status`, a message that is already there stays.
void set_drain_conditions(Node& node, const Notice& cause, const Progress& progress,
                          const std::optional<std::string>& status, Moment& moment);
void remove_drain_conditions(Node& node);

}  // namespace lifeboat

#pragma once

#include "core/stages/plan.hpp"
#include "runtime/metrics.hpp"

// Counts are taken from what has been stored, so that a write that is retried counts once.
namespace lifeboat::engine {

// Of a change to a node's notices and marks that has been stored.
void measure_change(Metrics& metrics, const Node& before, const Node& after, Time now);
void measure_progress(Metrics& metrics, const Progress& before, const Plan& plan);
void measure_harm(Metrics& metrics, const HurtPods& pods);

}  // namespace lifeboat::engine

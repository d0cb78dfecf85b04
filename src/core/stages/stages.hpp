#pragma once

#include <cstdint>
#include <optional>

#include "core/stages/plan.hpp"

// An evacuation is a list of stages. Each plan runs them from the first, and stops at the one that has to wait, which
// is the stage that is stored. So a pod that arrives late takes a node back to `evict` with no code for that, and a
// stage with nothing to do costs no request.
namespace lifeboat {

enum class StageResult : std::uint8_t { Done, Waiting };

struct StageInput {
  const NodeSnapshot& snapshot;
  const MarkStyle& mark_style;
  RequeueClock& clock;
};

// Each adds its part to the plan, and does nothing else. It goes by the plan's terms, and sees no flag.
namespace stages {
StageResult cordon(const StageInput& input, Plan& plan);
StageResult prepare(const StageInput& input, Plan& plan);
StageResult evict(const StageInput& input, Plan& plan);
StageResult detach(const StageInput& input, Plan& plan);
StageResult act(const StageInput& input, Plan& plan);
StageResult verify(const StageInput& input, Plan& plan);
StageResult restore(const StageInput& input, Plan& plan);
StageResult settle(const StageInput& input, Plan& plan);
}  // namespace stages

// Returns the stage that waits, if one does.
std::optional<Stage> run_stages(const StageInput& input, Plan& plan);

}  // namespace lifeboat

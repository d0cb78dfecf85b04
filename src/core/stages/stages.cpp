#include "core/stages/stages.hpp"

#include <array>

namespace lifeboat {
namespace {

struct Entry {
  Stage stage;
  StageResult (*run)(const StageInput&, Plan&);
  bool runs_beside = false;  // It does not wait for the stages before it.
};

constexpr auto all_stages = std::to_array<Entry>({
    {Stage::Cordon, stages::cordon},
    {Stage::Prepare, stages::prepare},
    {Stage::Evict, stages::evict},
    {Stage::Detach, stages::detach},
    {Stage::Act, stages::act},
    {Stage::Verify, stages::verify},
    {Stage::Restore, stages::restore},
    {Stage::Settle, stages::settle, true},
});
static_assert(all_stages.size() == stage_names.size());

}  // namespace

std::optional<Stage> run_stages(const StageInput& input, Plan& plan) {
  std::optional<Stage> waiting;
  for (const auto& [stage, run, runs_beside] : all_stages) {
    if ((!waiting || runs_beside) && run(input, plan) == StageResult::Waiting) {
      waiting = waiting.value_or(stage);
    }
  }
  return waiting;
}

}  // namespace lifeboat

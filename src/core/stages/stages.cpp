#include "core/stages/stages.hpp"

#include <array>

namespace lifeboat {
namespace {

struct Entry {
  Stage stage;
  StageResult (*run)(const StageInput&, Plan&);
};

constexpr auto all_stages = std::to_array<Entry>({
    {Stage::Cordon, stages::cordon},
    {Stage::Prepare, stages::prepare},
    {Stage::Evict, stages::evict},
    {Stage::Detach, stages::detach},
    {Stage::Act, stages::act},
    {Stage::Verify, stages::verify},
    {Stage::Restore, stages::restore},
    {Stage::Settle, stages::settle},
});
static_assert(all_stages.size() == stage_names.size());

}  // namespace

std::optional<Stage> run_stages(const StageInput& input, Plan& plan) {
  for (const auto& [stage, run] : all_stages) {
    if (run(input, plan) == StageResult::Waiting) {
      return stage;
    }
  }
  return std::nullopt;
}

}  // namespace lifeboat

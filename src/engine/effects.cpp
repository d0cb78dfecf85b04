#include "engine/effects.hpp"

#include "engine/node/plan_executor.hpp"

namespace lifeboat::engine {

Effects::Effects(kube::Client& client, Log log, bool dry_run) : log_(std::move(log)) {
  constexpr std::size_t max_remembered = 10'000;
  if (dry_run) {
    withheld_.emplace(max_remembered);
    client.make_read_only();
  }
}

std::unique_ptr<PlanExecutor> Effects::make_executor(NodeContext& context) const {
  return withheld_ ? make_dry_run_executor(context) : make_live_executor(context);
}

bool Effects::permit(std::string_view change, const Fields& fields) {
  if (!withheld_) {
    return true;
  }
  std::string key(change);
  for (const Field& field : fields) {
    key += "\n" + field.value;
  }
  if (withheld_->insert(key)) {
    log_.info(fmt::format("Dry run: would {}", change), fields);
  }
  return false;
}

}  // namespace lifeboat::engine

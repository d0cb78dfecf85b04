#include "cli/cleanup.hpp"

#include "core/base/text.hpp"
#include "engine/detached_pods.hpp"
#include "providers/registry/table.hpp"
#include "sources/deletions/cleanup.hpp"

namespace lifeboat::cli {

Task<Result<ExitCode>> clean_up(kube::Client& client, engine::Effects& effects, Log log) {
  const deletions::Cleanup cleanup{
      .client = client, .effects = effects, .log = log, .is_to_go = [](const std::string&) { return true; }};
  const bool is_real = effects.permit_silently();
  std::vector<std::string> failures;
  std::size_t hooks = 0;
  for (const providers::Platform* platform : providers::platforms()) {
    if (platform->set_hook == nullptr) {
      continue;
    }
    const auto removed = co_await deletions::remove_hooks(cleanup, *platform);
    hooks += removed.value_or(0);
    if (!removed) {
      failures.push_back(fmt::format("removing the hooks of {}: {}", platform->group, removed.error().text()));
    }
  }
  const auto finalizers = co_await deletions::remove_finalizers(cleanup);
  if (!finalizers) {
    failures.push_back("removing the finalizers of Nodes: " + finalizers.error().text());
  }
  const auto pods = co_await engine::give_pods_back(client, effects, "");
  if (!pods) {
    failures.push_back("giving pods back to their ReplicaSets: " + pods.error().text());
  } else if (!pods->empty()) {
    log.info(fmt::format("{} the marks of replace-first off {}", is_real ? "Took" : "Dry run: would take",
                         count_of(pods->size(), "pod")));
  }
  if (!failures.empty()) {
    co_return fail("{}", join(failures, "; "));
  }
  log.info(fmt::format("{} {} and {}. A controller that is still running puts its own back",
                       is_real ? "Removed" : "Dry run: would remove", count_of(hooks, "hook"),
                       count_of(*finalizers, "finalizer")));
  co_return ExitCode::Success;
}

}  // namespace lifeboat::cli

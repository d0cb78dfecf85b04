#include "cli/cleanup.hpp"

#include "core/base/text.hpp"
#include "engine/detached_pods.hpp"
#include "sources/deletions/cleanup.hpp"

namespace lifeboat::cli {

Task<Result<ExitCode>> clean_up(kube::Client& client, const app::Settings& settings, Log log) {
  std::vector<std::string> failures;
  std::size_t hooks = 0;
  for (const providers::Platform* platform : {&providers::openshift(), &providers::cluster_api()}) {
    const auto removed = co_await deletions::remove_hooks(client, *platform, log, settings.dry_run);
    hooks += removed.value_or(0);
    if (!removed) {
      failures.push_back(fmt::format("removing the hooks of {}: {}", platform->group, removed.error().text()));
    }
  }
  const auto finalizers = co_await deletions::remove_finalizers(client, log, settings.dry_run);
  if (!finalizers) {
    failures.push_back("removing the finalizers of Nodes: " + finalizers.error().text());
  }
  const auto pods = co_await engine::give_pods_back(client, "", settings.dry_run);
  if (!pods) {
    failures.push_back("giving pods back to their ReplicaSets: " + pods.error().text());
  } else if (*pods > 0) {
    log.info(fmt::format("{} the marks of replace-first off {}", settings.dry_run ? "Dry run: would take" : "Took",
                         count_of(*pods, "pod")));
  }
  if (!failures.empty()) {
    co_return fail("{}", join(failures, "; "));
  }
  log.info(fmt::format("{} {} and {}. A controller that is still running puts its own back",
                       settings.dry_run ? "Dry run: would remove" : "Removed", count_of(hooks, "hook"),
                       count_of(*finalizers, "finalizer")));
  co_return ExitCode::Success;
}

}  // namespace lifeboat::cli

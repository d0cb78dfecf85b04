#include "controllers/deletions/cleanup.hpp"

#include "engine/pods/sweeps.hpp"
#include "runtime/backoff.hpp"
#include "store/objects.hpp"

namespace lifeboat::deletions {

Task<kube::ApiResult<std::vector<std::string>>> remove_hooks(Cleanup cleanup, const providers::Platform& platform) {
  const kube::DiscoveredQuery query = query_for(platform, cleanup.scope);
  const auto served = co_await kube::discover(cleanup.client, query.resource);
  CO_RETURN_IF_ERROR(served);
  if (!*served) {
    co_return {};
  }
  const auto find = [&](JsonView object) {
    const providers::Machine machine = platform.decode(object);
    return machine.has_our_hook && cleanup.is_to_go(machine.hook_owner)
               ? std::optional(engine::removal_by(cleanup.client, "Machine " + machine.key(),
                                                  patch_hook(platform, machine, std::nullopt)))
               : std::nullopt;
  };
  co_return co_await engine::remove_all(
      cleanup.client, cleanup.effects,
      {.path = (*served)->path(query.namespace_name), .label_selector = query.label_selector},
      "remove the pre-drain hook", find,
      [&](const std::string& from) { cleanup.log.info("Removed the pre-drain hook", {{"from", from}}); });
}

Task<kube::ApiResult<std::vector<std::string>>> remove_finalizers(Cleanup cleanup) {
  const auto find = [&](JsonView object) {
    const Node node = store::decode_node(object);
    return node.has_our_finalizer && cleanup.is_to_go(node.finalizer_owner)
               ? std::optional(engine::removal_by(cleanup.client, "Node " + node.name,
                                                  store::patch_finalizer(node, std::nullopt)))
               : std::nullopt;
  };
  co_return co_await engine::remove_all(
      cleanup.client, cleanup.effects, {.path = "/api/v1/nodes"}, "remove the finalizer", find,
      [&](const std::string& from) { cleanup.log.info("Removed the finalizer", {{"from", from}}); });
}

Task<> sweep_hooks(const providers::Services& services, const providers::Platform& platform) {
  const Cleanup cleanup{services.machine_client, services.effects, services.log, services.scope,
                        std::bind_front(&providers::Services::owns_hook, &services)};
  FailureLog failures(services.loop, services.log, fmt::format("remove the hooks of --machine-api={}", platform.name));
  for (Backoff pauses(1s, 5min);; co_await services.loop.sleep(pauses.next(services.loop))) {
    const auto removed = co_await remove_hooks(cleanup, platform);
    if (removed || (removed.error().code == 403 && removed.error().message.contains("cannot list"))) {
      co_return;
    }
    failures.note(removed);
  }
}

}  // namespace lifeboat::deletions

#include "controllers/deletions/cleanup.hpp"

#include <optional>
#include <utility>

#include "kube/discovery.hpp"
#include "kube/paging.hpp"
#include "runtime/backoff.hpp"
#include "store/node_patch.hpp"
#include "store/objects.hpp"

namespace lifeboat::deletions {
namespace {

struct Removal {
  std::string object;
  kube::Call call;
};

using Finder = std::function<std::optional<Removal>(JsonView)>;

Task<kube::ApiResult<std::size_t>> remove_all(Cleanup cleanup, kube::Query query, Finder find, std::string what) {
  kube::Client& client = cleanup.client;
  constexpr int max_rounds = 5;
  std::size_t removed = 0;
  for (int round = 1;; ++round) {
    std::vector<Removal> removals;
    const auto listed = co_await kube::list_objects(client, query.path, query.filter(), false, [&](JsonView object) {
      if (auto removal = find(object)) {
        removals.push_back(std::move(*removal));
      }
    });
    if (!listed) {
      co_return std::unexpected(listed.error());
    }
    std::optional<kube::ApiError> failure;
    for (const Removal& removal : removals) {
      const Fields fields = {{"from", removal.object}};
      if (!cleanup.effects.permit("remove " + what, fields)) {
        ++removed;
      } else if (const auto patched = co_await client.call(removal.call)) {
        ++removed;
        cleanup.log.info("Removed " + what, fields);
      } else if (patched.error().code != 404) {
        failure = patched.error();
        failure->message = fmt::format("{}: {}", removal.object, failure->message);
      }
    }
    if (!failure) {
      co_return removed;
    }
    if (failure->code != 409 || round == max_rounds) {
      co_return std::unexpected(*failure);
    }
  }
}

}  // namespace

Task<kube::ApiResult<std::size_t>> remove_hooks(Cleanup cleanup, const providers::Platform& platform) {
  const kube::DiscoveredQuery query = query_for(platform, cleanup.scope);
  const auto served = co_await kube::discover(cleanup.client, query.resource);
  if (!served || !*served) {
    co_return served ? kube::ApiResult<std::size_t>(0) : std::unexpected(served.error());
  }
  const Finder find = [&](JsonView object) -> std::optional<Removal> {
    const providers::Machine machine = platform.decode(object);
    if (!machine.has_our_hook || !cleanup.is_to_go(machine.hook_owner)) {
      return std::nullopt;
    }
    return Removal{.object = "Machine " + machine.key(), .call = patch_hook(platform, machine, std::nullopt)};
  };
  co_return co_await remove_all(cleanup,
                                {.path = (*served)->path(query.namespace_name), .label_selector = query.label_selector},
                                find, "the pre-drain hook");
}

Task<kube::ApiResult<std::size_t>> remove_finalizers(Cleanup cleanup) {
  const Finder find = [is_to_go = cleanup.is_to_go](JsonView object) -> std::optional<Removal> {
    const Node node = store::decode_node(object);
    if (!node.has_our_finalizer || !is_to_go(node.finalizer_owner)) {
      return std::nullopt;
    }
    return Removal{.object = "Node " + node.name, .call = store::patch_finalizer(node, std::nullopt)};
  };
  return remove_all(std::move(cleanup), {.path = "/api/v1/nodes"}, find, "the finalizer");
}

Task<> sweep_hooks(Cleanup cleanup, const providers::Platform& platform) {
  Loop& loop = cleanup.client.loop();
  FailureLog failures(loop, cleanup.log, fmt::format("remove the hooks of --machine-api={}", platform.name));
  for (Backoff pauses(1s, 5min);; co_await loop.sleep(pauses.next(loop))) {
    const auto removed = co_await remove_hooks(cleanup, platform);
    if (removed || (removed.error().code == 403 && removed.error().message.contains("cannot list"))) {
      co_return;
    }
    failures.report(removed.error().text());
  }
}

}  // namespace lifeboat::deletions

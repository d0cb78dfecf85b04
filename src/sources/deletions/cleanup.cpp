#include "sources/deletions/cleanup.hpp"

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

Task<kube::ApiResult<std::size_t>> remove_all(kube::Client& client, std::string path, Finder find, std::string what,
                                              Log log, bool dry_run) {
  constexpr int most_rounds = 5;
  std::size_t removed = 0;
  for (int round = 1;; ++round) {
    std::vector<Removal> removals;
    const auto listed = co_await kube::list_objects(client, path, "", false, [&](JsonView object) {
      if (auto removal = find(object)) {
        removals.push_back(std::move(*removal));
      }
    });
    if (!listed) {
      co_return std::unexpected(listed.error());
    }
    std::optional<kube::ApiError> failure;
    for (const Removal& removal : removals) {
      const auto patched = dry_run ? kube::ApiResult<json::value>() : co_await client.call(removal.call);
      if (patched) {
        ++removed;
        log.info(fmt::format("{} {}", dry_run ? "Dry run: would remove" : "Removed", what), {{"from", removal.object}});
      } else if (patched.error().code != 404) {
        failure = patched.error();
        failure->message = fmt::format("{}: {}", removal.object, failure->message);
      }
    }
    if (!failure) {
      co_return removed;
    }
    if (failure->code != 409 || round == most_rounds) {
      co_return std::unexpected(*failure);
    }
  }
}

}  // namespace

Task<kube::ApiResult<std::size_t>> remove_hooks(kube::Client& client, const providers::Platform& platform, Log log,
                                                bool dry_run) {
  const auto version = co_await kube::discover_version(client, platform.group, platform.versions, platform.resource);
  if (!version || !*version) {
    co_return version ? kube::ApiResult<std::size_t>(0) : std::unexpected(version.error());
  }
  const Finder find = [&platform](JsonView object) -> std::optional<Removal> {
    const providers::Machine machine = platform.decode(object);
    if (!machine.has_our_hook) {
      return std::nullopt;
    }
    return Removal{.object = "Machine " + machine.key(),
                   .call = patch_machine(platform, machine, platform.set_hook(machine, false))};
  };
  co_return co_await remove_all(client, fmt::format("/apis/{}/{}/{}", platform.group, **version, platform.resource),
                                find, "the pre-drain hook", log, dry_run);
}

Task<kube::ApiResult<std::size_t>> remove_finalizers(kube::Client& client, Log log, bool dry_run) {
  const Finder find = [](JsonView object) -> std::optional<Removal> {
    const Node node = store::decode_node(object);
    if (!node.has_our_finalizer) {
      return std::nullopt;
    }
    return Removal{.object = "Node " + node.name, .call = store::patch_finalizer(node, false)};
  };
  return remove_all(client, "/api/v1/nodes", find, "the finalizer", std::move(log), dry_run);
}

Task<> sweep_hooks(kube::Client& client, const providers::Platform& platform, Log log, bool dry_run) {
  Loop& loop = client.loop();
  FailureLog failures(loop, log, fmt::format("remove the hooks of --machine-api={}", platform.name));
  for (Backoff pauses(1s, 5min);; co_await loop.sleep(pauses.next(loop))) {
    const auto removed = co_await remove_hooks(client, platform, log, dry_run);
    if (removed || (removed.error().code == 403 && removed.error().message.contains("cannot list"))) {
      co_return;
    }
    failures.report(removed.error().text());
  }
}

}  // namespace lifeboat::deletions

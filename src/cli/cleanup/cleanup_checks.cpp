#include "cli/cleanup/cleanup.hpp"
#include "kube/discovery.hpp"
#include "kube/requests.hpp"
#include "store/leases.hpp"

namespace lifeboat::cli {
namespace {

// The longest that a leader writes its Lease for, and a little more.
constexpr Duration longest_wait_for_lease = 130s;

Task<Result<bool>> is_deployed(kube::Client& client, std::string name) {
  const auto reply =
      co_await client.call({.path = kube::path_of("apps/v1", client.default_namespace(), "deployments", name)});
  CO_RETURN_IF_ERROR_WHILE(fmt::format("cannot tell whether Deployment {} is gone", name),
                           kube::ignore_not_found(reply));
  co_return reply && !JsonView(*reply)["metadata"]["deletionTimestamp"].exists();
}

// The controller's own role may get any Lease, and list none.
Task<kube::ApiResult<std::vector<store::LeadingController>>> read_leaders(kube::Client& client,
                                                                          std::set<std::string> named) {
  auto leaders = co_await store::find_leaders(client);
  if (leaders || leaders.error().code != 403) {
    co_return leaders;
  }
  leaders.emplace();
  for (const std::string& lease : named) {
    const auto leader = co_await store::read_leader(client, lease);
    CO_RETURN_IF_ERROR(leader);
    if (*leader) {
      leaders->push_back(**leader);
    }
  }
  co_return leaders;
}

}  // namespace

Task<Result<CleanupExtent>> decide_cleanup(kube::Client& client, std::string uninstalled, std::set<std::string> named,
                                           Log log) {
  const auto deployed = uninstalled.empty() ? false : co_await is_deployed(client, uninstalled);
  CO_RETURN_IF_ERROR(deployed);
  if (*deployed) {
    co_return CleanupExtent{.is_still_installed = true};
  }
  // The chart names the Lease as it does the Deployment.
  const std::string own = uninstalled.empty() ? "" : client.default_namespace() + "/" + uninstalled;
  std::map<std::string, std::string> first_renewals;
  Loop& loop = client.loop();
  for (const Instant limit = loop.now() + longest_wait_for_lease;; co_await loop.sleep(500ms)) {
    auto leaders = co_await read_leaders(client, named);
    CO_RETURN_IF_ERROR_WHILE("cannot tell whether a controller leads, so nothing was changed", leaders);
    const auto others =
        std::erase_if(*leaders, [&](const auto& each) { return !own.empty() && each.evacuator.name != own; });
    if (leaders->empty()) {
      co_return CleanupExtent{.only_of = others > 0 ? own : ""};
    }
    for (const store::LeadingController& leader : *leaders) {
      const auto [first, is_new] = first_renewals.try_emplace(leader.evacuator.name, leader.renewed);
      // An uninstalled one may renew until its pod has stopped.
      if ((own.empty() && first->second != leader.renewed) || loop.now() >= limit) {
        co_return fail("{} leads, in pod {}, so nothing was changed. Stop it first", leader.evacuator.text(),
                       leader.pod_name);
      }
      if (is_new) {
        log.info("Waiting for a Lease to run out", {{"lease", leader.evacuator.name}});
      }
    }
  }
}

}  // namespace lifeboat::cli

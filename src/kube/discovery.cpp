#include "kube/discovery.hpp"

#include "net/url.hpp"
#include "runtime/backoff.hpp"

namespace lifeboat::kube {
namespace {

// An upgrade can stop serving the version that is followed.
constexpr Duration interval_while_served = 10min;
constexpr Duration shortest_interval = 5s;

}  // namespace

Task<ApiResult<std::optional<Served>>> discover(Client& client, Resource resource) {
  for (const std::string& version : resource.versions) {
    const std::string api_version = net::url_encode(resource.group) + "/" + net::url_encode(version);
    const auto reply = co_await client.call({.path = "/apis/" + api_version});
    CO_RETURN_IF_ERROR(ignore_not_found(reply));
    for (const JsonView each : reply ? JsonView(*reply)["resources"].items() : std::vector<JsonView>{}) {
      const std::string plural = each["name"].text();
      if (plural == resource.name || (each["kind"].text() == resource.name && !plural.contains('/'))) {
        co_return Served{.api_version = api_version, .plural = plural};
      }
    }
  }
  co_return std::nullopt;
}

Discovery::Discovery(Client& client, const Log& log, Resource resource, Pace pace, Listener on_change)
    : client_(client),
      resource_(std::move(resource)),
      pace_(pace),
      on_change_(std::move(on_change)),
      failures_(client.loop(), log, "find the API of " + resource_.text()) {
  tasks_.spawn(run());
}

Task<> Discovery::run() {
  Loop& loop = client_.loop();
  for (Backoff pauses(500ms, 10s);;) {
    const auto served = co_await discover(client_, resource_);
    problem_ = served ? "" : served.error().text();
    if (served && (!answer_ || *answer_ != *served)) {
      answer_.emplace(*served);
      on_change_(*served);
    }
    if (!served || (!*served && pace_.is_expected)) {
      failures_.report(served ? "the cluster does not have it" : problem_);
      co_await loop.sleep(pauses.next(loop));
      continue;
    }
    failures_.resolve();
    pauses.reset();
    const Instant looked = loop.now();
    co_await (*served ? confirm_.wait_for(interval_while_served) : rediscover_.wait_for(pace_.while_absent));
    co_await loop.sleep_until(looked + shortest_interval);
  }
}

}  // namespace lifeboat::kube

#include "store/leases.hpp"

#include <algorithm>

#include "kube/discovery.hpp"
#include "kube/lease.hpp"
#include "kube/paging.hpp"

namespace lifeboat::store {
namespace {

bool is_held(JsonView lease, Time now) {
  const JsonView spec = lease["spec"];
  const Seconds duration{spec["leaseDurationSeconds"].integer().value_or(shortest_lease.count())};
  return !spec["holderIdentity"].text().empty() &&
         spec["renewTime"].time() > now - std::clamp(duration, 1s, longest_duration);
}

}  // namespace

Task<kube::ApiResult<std::optional<LeadingController>>> find_leader(kube::Client& client, std::string namespace_name) {
  const auto leaders = co_await find_leaders(client, std::move(namespace_name));
  if (!leaders) {
    co_return std::unexpected(leaders.error());
  }
  co_return leaders->empty() ? std::nullopt : std::optional(leaders->back());
}

Task<kube::ApiResult<std::vector<LeadingController>>> find_leaders(kube::Client& client, std::string namespace_name) {
  std::vector<LeadingController> leaders;
  const auto listed = co_await kube::list_objects(
      client, kube::Served{"coordination.k8s.io/v1", "leases"}.path(namespace_name),
      "&labelSelector=" + net::url_encode(election_label), false, [&](JsonView lease) {
        const JsonView metadata = lease["metadata"];
        if (const std::string holder = lease["spec"]["holderIdentity"].text(); is_held(lease, client.now())) {
          leaders.push_back(
              {.evacuator = {.name = metadata["namespace"].text() + "/" + metadata["name"].text(), .holds_lease = true},
               .pod_name = holder.substr(0, holder.rfind('_')),
               .renewed = lease["spec"]["renewTime"].text()});
        }
      });
  if (!listed) {
    co_return std::unexpected(listed.error());
  }
  co_return leaders;
}

Task<kube::ApiResult<Liveness>> read_liveness(kube::Client& client, std::string lease) {
  const auto slash = lease.find('/');
  const auto reply = co_await client.call(
      {.path = fmt::format("/apis/coordination.k8s.io/v1/namespaces/{}/leases/{}",
                           net::url_encode(lease.substr(0, slash)), net::url_encode(lease.substr(slash + 1)))});
  if (!reply && (reply.error().code != 404 || !reply.error().is_status)) {
    co_return std::unexpected(reply.error());
  }
  co_return reply&& is_held(JsonView(*reply), client.now()) ? Liveness::Alive : Liveness::Gone;
}

}  // namespace lifeboat::store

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

std::optional<LeadingController> leader_by(JsonView lease, Time now) {
  if (!is_held(lease, now)) {
    return std::nullopt;
  }
  const JsonView metadata = lease["metadata"];
  const std::string holder = lease["spec"]["holderIdentity"].text();
  return LeadingController{
      .evacuator = {.name = metadata["namespace"].text() + "/" + metadata["name"].text(), .holds_lease = true},
      .pod_name = holder.substr(0, holder.rfind('_')),
      .renewed = lease["spec"]["renewTime"].text()};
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
  const auto listed =
      co_await kube::list_objects(client, kube::Served{"coordination.k8s.io/v1", "leases"}.path(namespace_name),
                                  "&labelSelector=" + net::url_encode(election_label), false, [&](JsonView lease) {
                                    if (auto leader = leader_by(lease, client.now())) {
                                      leaders.push_back(std::move(*leader));
                                    }
                                  });
  if (!listed) {
    co_return std::unexpected(listed.error());
  }
  co_return leaders;
}

Task<kube::ApiResult<Liveness>> read_liveness(kube::Client& client, std::string lease) {
  const auto leader = co_await read_leader(client, std::move(lease));
  if (!leader) {
    co_return std::unexpected(leader.error());
  }
  co_return *leader ? Liveness::Alive : Liveness::Gone;
}

Task<kube::ApiResult<std::optional<LeadingController>>> read_leader(kube::Client& client, std::string lease) {
  const auto slash = lease.find('/');
  const auto reply = co_await client.call(
      {.path = fmt::format("/apis/coordination.k8s.io/v1/namespaces/{}/leases/{}",
                           net::url_encode(lease.substr(0, slash)), net::url_encode(lease.substr(slash + 1)))});
  if (!reply && (reply.error().code != 404 || !reply.error().is_status)) {
    co_return std::unexpected(reply.error());
  }
  co_return reply ? leader_by(JsonView(*reply), client.now()) : std::nullopt;
}

}  // namespace lifeboat::store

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
  CO_RETURN_IF_ERROR(leaders);
  co_return leaders->empty() ? std::nullopt : std::optional(leaders->back());
}

Task<kube::ApiResult<std::vector<LeadingController>>> find_leaders(kube::Client& client, std::string namespace_name) {
  std::vector<LeadingController> leaders;
  const kube::Query query{.path = kube::path_of("coordination.k8s.io/v1", namespace_name, "leases"),
                          .label_selector = std::string(election_label)};
  CO_RETURN_IF_ERROR(co_await kube::list_objects(client, query, [&](JsonView lease) {
    if (auto leader = leader_by(lease, client.now())) {
      leaders.push_back(std::move(*leader));
    }
  }));
  co_return leaders;
}

Task<kube::ApiResult<std::optional<LeadingController>>> read_leader(kube::Client& client, std::string lease) {
  const auto slash = lease.find('/');
  const auto reply = co_await client.call(
      {.path = kube::path_of("coordination.k8s.io/v1", lease.substr(0, slash), "leases", lease.substr(slash + 1))});
  if (!reply && (reply.error().code != 404 || !reply.error().is_status)) {
    co_return std::unexpected(reply.error());
  }
  co_return reply ? leader_by(JsonView(*reply), client.now()) : std::nullopt;
}

}  // namespace lifeboat::store

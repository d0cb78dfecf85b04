#include "engine/shared_caches.hpp"

namespace lifeboat::engine {
namespace {

template <class T, class... Arguments>
std::shared_ptr<T> share(std::map<std::string, std::weak_ptr<T>>& known, const std::string& key,
                         Arguments&&... arguments) {
  std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
  auto shared = known[key].lock();
  if (!shared) {
    shared = std::make_shared<T>(std::forward<Arguments>(arguments)...);
    known[key] = shared;
  }
  return shared;
}

}  // namespace

std::shared_ptr<kube::Cache<Budget>> SharedCaches::budgets(const std::string& namespace_name) {
  const kube::Query query{
      .what = "disruption budgets",
      .path = fmt::format("/apis/policy/v1/namespaces/{}/poddisruptionbudgets", net::url_encode(namespace_name))};
  return share(budgets_, namespace_name, *client_, log_, query, store::decode_budget);
}

std::shared_ptr<DeploymentWatch> SharedCaches::deployment(const std::string& replica_set) {
  return share(deployments_, replica_set, *client_, log_, replica_set);
}

std::shared_ptr<LeaseWatch> SharedCaches::lease(const std::string& name) {
  return share(leases_, name, *client_, name);
}

std::shared_ptr<kube::Cache<store::Attachment>> SharedCaches::attachments() {
  auto cache = attachments_.lock();
  if (!cache) {
    // The API cannot select these by node.
    const kube::Query query{.what = "volume attachments", .path = "/apis/storage.k8s.io/v1/volumeattachments"};
    cache = std::make_shared<kube::Cache<store::Attachment>>(*client_, log_, query, store::decode_attachment);
    attachments_ = cache;
  }
  return cache;
}

}  // namespace lifeboat::engine

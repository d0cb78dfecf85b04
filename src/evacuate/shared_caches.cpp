#include "evacuate/shared_caches.hpp"

namespace lifeboat::evacuate {

std::shared_ptr<kube::Cache<Budget>> SharedCaches::budgets(const std::string& namespace_name) {
  std::erase_if(budgets_, [](const auto& entry) { return entry.second.expired(); });
  auto cache = budgets_[namespace_name].lock();
  if (!cache) {
    const kube::Query query{
        .what = "disruption budgets",
        .path = fmt::format("/apis/policy/v1/namespaces/{}/poddisruptionbudgets", net::url_encode(namespace_name))};
    cache = std::make_shared<kube::Cache<Budget>>(*client_, log_, query, kube::decode_budget);
    budgets_[namespace_name] = cache;
  }
  return cache;
}

std::shared_ptr<kube::Cache<kube::Attachment>> SharedCaches::attachments() {
  auto cache = attachments_.lock();
  if (!cache) {
    // The API cannot select these by node.
    const kube::Query query{.what = "volume attachments", .path = "/apis/storage.k8s.io/v1/volumeattachments"};
    cache = std::make_shared<kube::Cache<kube::Attachment>>(*client_, log_, query, kube::decode_attachment);
    attachments_ = cache;
  }
  return cache;
}

}  // namespace lifeboat::evacuate

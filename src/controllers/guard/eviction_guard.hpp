#pragma once

#include <string>

#include "controllers/guard/cluster_caches.hpp"
#include "controllers/guard/drain_store.hpp"
#include "store/admission_review.hpp"

// What every replica does for the eviction guard: it answers the API server's reviews. In any doubt it lets the
// eviction through, which is what would have happened without it.
namespace lifeboat::guard {

class EvictionGuard : NonCopyable {
 public:
  EvictionGuard(kube::Client& client, kube::Cache<Node>& nodes, const Log& log, GuardPolicy policy,
                std::string own_namespace);

  // Takes and gives the body of an AdmissionReview.
  Task<Result<std::string>> answer(std::string body);

  ClusterCaches caches;
  DrainStore drains;

 private:
  struct Answer {
    std::string_view label;  // Of the metric.
    std::string refusal;
  };

  Task<Answer> review(const store::EvictionReview& eviction);
  [[nodiscard]] const Pod* find_pod(const store::EvictionReview& eviction) const;
  Task<bool> is_marked(std::string node_name, Instant limit);
  // Nothing while a lookup is out.
  std::optional<Answer> judge(const store::EvictionReview& eviction);

  Log log_;
  std::string own_namespace_;
  Signal node_changed_{caches.client.loop()};
  Signal looked_up_{caches.client.loop()};
  std::vector<std::shared_ptr<void>> subscriptions_;
};

}  // namespace lifeboat::guard

#pragma once

#include <optional>
#include <string>

#include "core/pods/replacement.hpp"
#include "kube/cache.hpp"

namespace lifeboat::engine {

// Follows the Deployment above one ReplicaSet, and its pods on all nodes. Services and claims are read once.
class DeploymentWatch : NonCopyable, public Listeners<Pod> {
 public:
  DeploymentWatch(kube::Client& client, Log log, const std::string& key);

  // Once it is known. The pointers in it hold until the loop next runs.
  [[nodiscard]] std::optional<DeploymentView> view() const;

 private:
  Task<> load();
  Task<> time_out();
  Task<kube::ApiResult<>> read_dependencies();
  [[nodiscard]] const Deployment* deployment() const;

  kube::Client& client_;
  Log log_;
  std::string space_;
  std::string replica_set_;
  DeploymentView dependencies_;
  bool dependencies_known_ = false;
  bool has_timed_out_ = false;
  std::optional<kube::Cache<Deployment>> deployments_;
  std::optional<kube::Cache<Pod>> replicas_;
  kube::Cache<Deployment>::Subscription deployment_subscription_;
  kube::Cache<Pod>::Subscription replica_subscription_;
  TaskGroup tasks_{client_.loop()};
};

}  // namespace lifeboat::engine

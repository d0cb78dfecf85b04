#pragma once

#include <map>
#include <memory>
#include <string>

#include "engine/deployment_watch.hpp"
#include "engine/lease_watch.hpp"
#include "kube/cache.hpp"
#include "store/objects.hpp"

namespace lifeboat::engine {

// Caches that several drains may need at once. Each lives for as long as some drain holds it.
class SharedCaches {
 public:
  SharedCaches(kube::Client& client, Log log) : client_(&client), log_(std::move(log)) {}

  std::shared_ptr<kube::Cache<Budget>> budgets(const std::string& namespace_name);
  std::shared_ptr<kube::Cache<store::Attachment>> attachments();
  std::shared_ptr<DeploymentWatch> deployment(const std::string& replica_set);

  std::shared_ptr<LeaseWatch> lease(const std::string& name);

 private:
  kube::Client* client_;
  Log log_;
  std::map<std::string, std::weak_ptr<kube::Cache<Budget>>> budgets_;
  std::weak_ptr<kube::Cache<store::Attachment>> attachments_;
  std::map<std::string, std::weak_ptr<DeploymentWatch>> deployments_;
  std::map<std::string, std::weak_ptr<LeaseWatch>> leases_;
};

}  // namespace lifeboat::engine

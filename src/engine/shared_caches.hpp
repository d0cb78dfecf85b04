#pragma once

#include <map>
#include <memory>
#include <string>

#include "engine/deployment_watch.hpp"
#include "kube/cache.hpp"
#include "store/objects.hpp"

namespace lifeboat::engine {

// Caches that several drains may need at once. Each lives for as long as some drain holds it.
class SharedCaches {
 public:
  SharedCaches(kube::Client& client, Log log) : client_(&client), log_(std::move(log)) {}

  std::shared_ptr<kube::Cache<Budget>> budgets(const std::string& namespace_name);
  std::shared_ptr<kube::Cache<store::Attachment>> attachments();
  std::shared_ptr<DeploymentWatch> view(const std::string& key);

 private:
  kube::Client* client_;
  Log log_;
  std::map<std::string, std::weak_ptr<kube::Cache<Budget>>> budgets_;
  std::weak_ptr<kube::Cache<store::Attachment>> attachments_;
  std::map<std::string, std::weak_ptr<DeploymentWatch>> deployments_;
};

}  // namespace lifeboat::engine

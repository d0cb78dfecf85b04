#pragma once

#include <map>
#include <memory>
#include <string>

#include "evacuate/family_watch.hpp"
#include "kube/cache.hpp"
#include "kube/objects.hpp"

namespace lifeboat::evacuate {

// Caches that several drains may need at once. Each lives for as long as some drain holds it.
class SharedCaches {
 public:
  SharedCaches(kube::Client& client, Log log) : client_(&client), log_(std::move(log)) {}

  std::shared_ptr<kube::Cache<Budget>> budgets(const std::string& namespace_name);
  std::shared_ptr<kube::Cache<kube::Attachment>> attachments();
  std::shared_ptr<FamilyWatch> family(const std::string& key);

 private:
  kube::Client* client_;
  Log log_;
  std::map<std::string, std::weak_ptr<kube::Cache<Budget>>> budgets_;
  std::weak_ptr<kube::Cache<kube::Attachment>> attachments_;
  std::map<std::string, std::weak_ptr<FamilyWatch>> families_;
};

}  // namespace lifeboat::evacuate

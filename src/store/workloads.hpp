#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/pods/workload.hpp"
#include "kube/client.hpp"
#include "runtime/json.hpp"

// The objects around a pod that say how it may be moved.
namespace lifeboat::store {

// A kind whose objects say all that a drain needs, and can be watched.
struct WorkloadKind {
  std::string_view api_version;
  std::string_view kind;
  std::string_view plural;
  Workload (*decode)(JsonView);
};

std::span<const WorkloadKind> workload_kinds();
// Null for any other kind.
const WorkloadKind* find_workload_kind(const WorkloadId& id);

struct OwnerLookup {
  std::optional<Workload> owner;  // Unset if it is gone, or does not say how many pods it wants.
  bool is_gone = false;
  std::string refusal;
};

// For those other kinds: reads the scale, or without the right to that the object.
class OwnerReader : NonCopyable {
 public:
  explicit OwnerReader(kube::Client& client) : client_(client), discovered_(client.loop()) {}

  Task<kube::ApiResult<OwnerLookup>> read(WorkloadId id);

 private:
  Task<kube::ApiResult<std::string>> path_of_kind(WorkloadId id);

  kube::Client& client_;
  // By API version and kind. Each is looked up once, and is empty while that is under way.
  std::map<std::pair<std::string, std::string>, std::string> plurals_;
  Signal discovered_;
};

Service decode_service(JsonView object);
// Whether only one node at a time can mount a PersistentVolumeClaim.
bool is_exclusive_claim(JsonView object);
// As the labelSelector of a query.
std::string encode_selector(const std::vector<Requirement>& selector);
// By the status that cluster-autoscaler keeps. If that cannot be read, there may be one.
Task<bool> has_cluster_autoscaler(kube::Client& client);

}  // namespace lifeboat::store

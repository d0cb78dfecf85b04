#pragma once

#include "core/fit/needs.hpp"
#include "core/model/node.hpp"
#include "kube/client.hpp"
#include "kube/reflector.hpp"

// A pod that asks the scheduler for what another's replacement will need, and runs nothing of it. docs/workloads.md
// says where the two differ.
namespace lifeboat::store {

constexpr std::string_view placeholder_label = "lifeboat.sh/placeholder";

// The priority of the pod that it stands for, if that may preempt.
constexpr std::string_view placeholder_priority_key = "lifeboat.sh/for-priority";

struct Placeholder {
  std::string namespace_name;
  std::string name;
  std::string uid;
  std::string resource_version;
  // What it makes room for. Both are empty for a pod that only has the label.
  std::string node_name;
  std::string pod_uid;
  std::string bound_to;
  std::string why_unplaced;  // The scheduler's words.
  bool has_anti_affinity = false;
  bool has_ended = false;
  bool is_deleted = false;

  [[nodiscard]] std::string full_name() const { return namespace_name + "/" + name; }
};

kube::Query all_placeholders();
Placeholder decode_placeholder(JsonView object);

struct PlaceholderRequest {
  JsonView pod;
  std::vector<VolumeNeeds> volumes;
  std::string namespace_name;
  std::string image;  // If empty, no container is started.
};

// Nothing for a pod that can run only on that node. Its name follows from the pod's UID, so there is only ever one.
std::optional<kube::Call> create_placeholder(const PlaceholderRequest& request, const Node& node);
kube::Call delete_placeholder(const Placeholder& placeholder);

// Why the scheduler has not placed a pod, if it has said.
std::string why_unscheduled(JsonView pod);

}  // namespace lifeboat::store

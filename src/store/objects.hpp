#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/budget.hpp"
#include "core/model/node.hpp"
#include "core/model/pod.hpp"
#include "kube/discovery.hpp"
#include "kube/reflector.hpp"
#include "kube/requests.hpp"
#include "runtime/json.hpp"

// Kubernetes' objects, decoded into the few fields that Lifeboat keeps. Nothing that is missing or malformed is an
// error.
namespace lifeboat::store {

constexpr std::string_view node_finalizer = "lifeboat.sh/drain";
// Beside our finalizer on a Node, or our hook on a Machine: the controller that put it there.
constexpr std::string_view held_by_key = "lifeboat.sh/held-by";

constexpr auto gang_labels = std::to_array<std::string_view>(
    {"lifeboat.sh/gang", "leaderworkerset.sigs.k8s.io/group-key", "jobset.sigs.k8s.io/jobset-name",
     "kueue.x-k8s.io/pod-group-name", "scheduling.x-k8s.io/pod-group", "training.kubeflow.org/job-name",
     "ray.io/worker-group-replica-name"});

struct Attachment {
  std::string name;
  std::string resource_version;
  std::string node_name;
  std::string volume;  // Empty for an inline volume.

  [[nodiscard]] const std::string& full_name() const { return name; }
};

// The condition of that type in a list of them, and its status, or nothing.
JsonView condition_in(JsonView conditions, std::string_view type);
std::string status_of(JsonView conditions, std::string_view type);
Labels decode_labels(JsonView labels);
std::vector<Requirement> decode_selector(JsonView selector);
// What is wrong with the selector in that field of one of our resources, or empty. Its schema has to allow any key, for
// plain labels, so a misspelt matchLabels gets through.
std::string selector_error(JsonView spec, std::string_view field);
json::object selector_object(const std::vector<Requirement>& selector);
LabelSet labels_of(JsonView object);
// The owner reference with `controller: true`, if the object has one.
JsonView controller_of(JsonView object);
// An entry of a container's `env`. The kubelet would put another variable, which may be a secret, in place of $(NAME).
json::object literal_variable(std::string_view name, std::string_view value);
kube::Query pods_on(const std::string& node_name);
// Lists that together hold at least the pods of those nodes.
std::vector<kube::Query> pods_on_any_of(const std::set<std::string>& node_names);
// One of Lifeboat's custom resources.
inline kube::Resource own_resource(std::string plural) { return {"lifeboat.sh", {"v1alpha1"}, std::move(plural)}; }
// Adds them to `set`, but for those that it has.
void add_labels(LabelSet& set, JsonView labels);

Node decode_node(JsonView object);
Node decode_node_with_volumes(JsonView object);
Pod decode_pod(JsonView object);
Budget decode_budget(JsonView object);
Attachment decode_attachment(JsonView object);

}  // namespace lifeboat::store

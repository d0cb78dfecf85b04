#pragma once

#include <optional>

#include "core/model/node.hpp"
#include "kube/client.hpp"

// The calls that turn one state of a Node into another. Each is empty where there is nothing to change.
namespace lifeboat::store {

// Notices, record, operations, cordon, taints and label, in one patch under the Node's resourceVersion.
std::optional<kube::Call> patch_marks(const Node& from, const Node& to);

// Merged by type, so that the kubelet's conditions are untouched. Setting one conflicts if `from` has an old version.
std::optional<kube::Call> patch_conditions(const Node& from, const Node& to);

// Notices and conditions through `nodes/status`, which cannot change what is scheduled on the node.
std::optional<kube::Call> patch_through_status(const Node& from, const Node& to);

// Both at once, through `nodes/status`, which saves a request. Empty unless only annotations and conditions change.
std::optional<kube::Call> patch_record_with_conditions(const Node& from, const Node& to);

bool changes_record(const Node& from, const Node& to);
// Whether the marks differ only in the news of what is left of the drain.
bool changes_only_remaining(const Node& from, const Node& to);
// Only that, and the conditions' messages.
bool changes_only_news(const Node& from, const Node& to);

// Adds it in the name of that controller, or with none removes it. It is merged into the list, so it needs no
// resourceVersion, and conflicts with nobody.
kube::Call patch_finalizer(const Node& node, const std::optional<std::string>& owner);

kube::Call get_node(const std::string& name);

}  // namespace lifeboat::store

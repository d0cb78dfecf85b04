#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/model/budget.hpp"
#include "core/model/node.hpp"
#include "core/model/pod.hpp"
#include "runtime/json.hpp"

namespace lifeboat::store {

constexpr std::string_view node_finalizer = "lifeboat.sh/drain";

struct Attachment {
  std::string name;
  std::string resource_version;
  std::string node;
  std::string volume;  // Empty for an inline volume.
};

// The status of the condition of that type in a list of them, or nothing.
std::string status_of(JsonView conditions, std::string_view type);
Labels decode_labels(JsonView labels);
std::vector<Requirement> decode_selector(JsonView selector);

Node decode_node(JsonView object);
Pod decode_pod(JsonView object);
Budget decode_budget(JsonView object);
Attachment decode_attachment(JsonView object);

}  // namespace lifeboat::store

#pragma once

#include <string>

#include "core/budget.hpp"
#include "core/node.hpp"
#include "core/pod.hpp"
#include "runtime/json.hpp"

namespace lifeboat::kube {

struct Attachment {
  std::string name;
  std::string resource_version;
  std::string node;
  std::string volume;  // Empty for an inline volume.
};

Node decode_node(JsonView object);
Pod decode_pod(JsonView object);
Budget decode_budget(JsonView object);
Attachment decode_attachment(JsonView object);

}  // namespace lifeboat::kube

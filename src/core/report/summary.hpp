#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/model/node.hpp"

// A person's commands have none of the evacuator's flags, and must still show the truth. So this takes the Node alone,
// and reads only data from it.
namespace lifeboat {

// A pod that no kubelet has confirmed to be gone keeps its name and its volumes.
constexpr std::string_view what_frees_pods =
    "They are freed when the node is back or its Node is deleted. Once you know its machine to be off, the taint "
    "node.kubernetes.io/out-of-service=nodeshutdown:NoExecute does it too";

struct Summary {
  const Notice* cause = nullptr;  // The most pressing notice that stands, if any does.
  std::optional<Deadline> deadline;
  std::string_view phase;
  std::optional<Stage> stage;
  std::optional<Hold> hold;
  Remaining remaining;
  Settling settling;  // Empty unless there is news of it that still holds.
  // For people. What is waited for, other than pods.
  std::string note;
};

Summary summarize(const Node& node, Time now);
// Of another tool's drain, for as long as its node is cordoned or its workloads are settling.
Summary summarize(const ExternalDrain& drain);

}  // namespace lifeboat

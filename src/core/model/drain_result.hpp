#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/model/node.hpp"

// The engine knows when a notice's drain has ended, and the webhook knows how to say so. This is what passes between
// them.
namespace lifeboat {

// What has come of one notice, for those who are told of it.
struct DrainResult {
  // Overdue: the deadline has passed with pods left.
  enum class Outcome : std::uint8_t { Cordoned, Drained, Overdue, NeedsPerson };

  Node node;
  Notice notice;
  std::vector<std::string> pods;  // The names of those that this process saw on the node.
  HurtPods hurt;
  Outcome outcome = Outcome::Drained;
};

// Calls `done` once there is nothing more to try, which can be long after the Node has gone.
using WebhookSender = std::function<void(DrainResult, std::function<void()> done)>;

// What the node's metadata service says of it, by its path there: "instance-id", "placement/region".
using InstanceFacts = std::map<std::string, std::string, std::less<>>;

}  // namespace lifeboat

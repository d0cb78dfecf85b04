#pragma once

#include <map>

#include "core/model/node.hpp"
#include "core/pods/handling.hpp"

// With --make-room, a pod keeps serving until the scheduler has found a place for a placeholder of its size. One that
// finds none is what makes an autoscaler add a node.
namespace lifeboat {

// What has come of asking for one pod's room.
struct Room {
  enum class State : std::uint8_t {
    Asked,
    Lacking,
    Made,
    Needless,  // It can run only on this node.
    Refused,   // There is no placeholder, so waiting brings no node.
  };

  State state = State::Asked;
  std::string why;
  bool may_repel = false;  // Its placeholder has anti-affinity, which could keep a replacement off that node.
};

using Rooms = std::map<std::string, Room>;  // By the pod's UID.

// Whether it serves, and will have a replacement.
bool needs_room(const Pod& pod, const Handling& handling);

// By what is stored, so that every process knows which placeholders are left over.
bool may_have_placeholders(const Node& node);

}  // namespace lifeboat

#pragma once

#include "engine/evacuations.hpp"
#include "kube/events.hpp"

namespace lifeboat::providers {

// What all that deals with machines shares.
struct Services {
  Loop& loop;
  kube::Client& client;
  kube::EventRecorder& events;
  engine::Evacuations& evacuations;
  Log log;
  bool dry_run = false;
};

}  // namespace lifeboat::providers

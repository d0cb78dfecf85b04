#pragma once

#include "clouds/aws/client.hpp"
#include "core/model/policy.hpp"
#include "engine/fleet.hpp"
#include "sources/queue/instances.hpp"
#include "sources/queue/settings.hpp"

namespace lifeboat::queue {

// What the parts of queue mode share.
struct Services : engine::Services {
  aws::Client& aws;
  engine::Fleet& fleet;
  Instances& instances;
  const Settings& settings;
  Log log;
};

}  // namespace lifeboat::queue

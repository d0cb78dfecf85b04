#pragma once

#include "clouds/aws/client.hpp"
#include "core/model/policy.hpp"
#include "engine/evacuations.hpp"
#include "sources/queue/instances.hpp"
#include "sources/queue/settings.hpp"

namespace lifeboat::queue {

// What the parts of queue mode share.
struct Services {
  Loop& loop;
  aws::Client& aws;
  kube::Client& cluster;
  engine::Evacuations& evacuations;
  engine::Reporter& reporter;
  engine::Effects& effects;
  Instances& instances;
  const Settings& settings;
  const EvacuatorPolicy& policy;
  Log log;
};

}  // namespace lifeboat::queue

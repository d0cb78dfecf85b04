#pragma once

#include "app/settings.hpp"
#include "core/model/drain_result.hpp"
#include "core/stages/nth.hpp"
#include "kube/events.hpp"

namespace lifeboat::app {

inline kube::EventSource event_source_of(const Settings& settings, const InstanceFacts* facts) {
  const bool as_nth = settings.policy.speaks_as_nth;
  return {.component = std::string(as_nth ? nth::name : "lifeboat"),
          .host = settings.node_name,
          .annotations = settings.nth.event_annotations,
          .facts = as_nth ? facts : nullptr};
}

}  // namespace lifeboat::app

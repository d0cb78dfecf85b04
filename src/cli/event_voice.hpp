#pragma once

#include "cli/settings.hpp"
#include "core/conclusion.hpp"
#include "core/nth.hpp"
#include "kube/events.hpp"

namespace lifeboat::cli {

inline kube::Voice voice_of(const Settings& settings, const InstanceFacts* facts) {
  const bool as_nth = settings.policy.speaks_as_nth;
  return {.component = std::string(as_nth ? nth::name : "lifeboat"),
          .host = settings.node_name,
          .annotations = settings.nth.event_annotations,
          .facts = as_nth ? facts : nullptr};
}

}  // namespace lifeboat::cli

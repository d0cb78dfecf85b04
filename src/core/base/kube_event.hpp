#pragma once

#include <string>

namespace lifeboat {

// Something that people should hear of. Decisions return these as values, and the shell turns each into a log line,
// and into a Kubernetes Event if it has a reason.
struct KubeEvent {
  std::string reason;
  std::string message;
  bool warning = false;

  bool operator==(const KubeEvent&) const = default;
};

}  // namespace lifeboat

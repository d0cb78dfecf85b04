#pragma once

#include <optional>

#include "core/base/time.hpp"

// Whatever cuts Lifeboat off from the API server may well cut the kubelets off too, and they then look broken until
// each has reported back.
namespace lifeboat {

class Outages {
 public:
  // This process has been out of touch from `began` until now, and may still be.
  void note(Time began, Time now) {
    latest_ = {.length = now - began, .ended = now};
    if (latest_.length >= long_enough) {
      long_one_ended_ = now;
    }
  }

  // When the last one ended that could have made a node seem broken for that long.
  [[nodiscard]] std::optional<Time> last_end(Duration toleration) const {
    return latest_.ended && latest_.length >= toleration ? latest_.ended : long_one_ended_;
  }

 private:
  // Somewhat less than Kubernetes takes to declare a node unreachable.
  static constexpr Duration long_enough = 30s;

  struct Outage {
    Duration length{};
    std::optional<Time> ended;
  };

  Outage latest_;
  std::optional<Time> long_one_ended_;
};

}  // namespace lifeboat

#pragma once

#include "engine/pods/settling_tracker.hpp"

namespace lifeboat::cli {

// Follows a drain's workloads where its evacuator does not: the Node is gone, or one look is all that is wanted.
class SettlingWait : NonCopyable {
 public:
  SettlingWait(const engine::Services& services, Settling settling)
      : latest_(std::move(settling)),
        watch_(services, [this](const SettlingDrain& changed) { latest_ = changed.settling; }) {
    latest_.is_followed = true;
    latest_.as_of.reset();
    watch_.add({.settling = latest_});
  }

  [[nodiscard]] const Settling& latest() const { return latest_; }

 private:
  Settling latest_;
  engine::SettlingTracker watch_;
};

}  // namespace lifeboat::cli

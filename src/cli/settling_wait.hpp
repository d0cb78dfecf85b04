#pragma once

#include "engine/aftermaths.hpp"

namespace lifeboat::cli {

// Follows a drain's workloads where its evacuator does not: the Node is gone, or one look is all that is wanted.
class SettlingWait : Pinned {
 public:
  SettlingWait(const engine::Services& services, Settling settling)
      : latest_(std::move(settling)),
        watch_(services, [this](const Aftermath& changed) { latest_ = changed.settling; }) {
    latest_.is_followed = true;
    latest_.as_of.reset();
    watch_.add({.settling = latest_});
  }

  [[nodiscard]] const Settling& latest() const { return latest_; }

 private:
  Settling latest_;
  engine::Aftermaths watch_;
};

}  // namespace lifeboat::cli

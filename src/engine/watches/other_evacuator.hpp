#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "engine/watches/shared_caches.hpp"

namespace lifeboat::engine {

// Tells whether the evacuator that has some node, or some repair, still lives. It costs nothing while that is this
// process, or nobody.
class OtherEvacuator {
 public:
  // `other` is null if there is none. `on_change` is called when the answer for it changes.
  Liveness follow(const EvacuatorId* other, SharedCaches& caches, const std::function<void()>& on_change) {
    const std::string wanted = other != nullptr && other->holds_lease ? other->name : "";
    if (wanted != lease_) {
      lease_ = wanted;
      watch_ = wanted.empty() ? nullptr : caches.lease(wanted);
      subscription_ = watch_ ? watch_->subscribe([on_change](const Liveness*) { on_change(); }) : nullptr;
    }
    return watch_ ? watch_->liveness() : Liveness::Unknown;
  }

 private:
  std::string lease_;
  std::shared_ptr<LeaseWatch> watch_;
  Listeners<Liveness>::Subscription subscription_;
};

}  // namespace lifeboat::engine

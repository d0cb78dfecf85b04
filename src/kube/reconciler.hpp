#pragma once

#include <functional>

#include "kube/client.hpp"

namespace lifeboat::kube {

// The loop of a controller: it syncs when it is woken, or when the last sync has asked to be requeued. Each sync reads
// all of its state afresh. One that fails or throws is tried again after a pause.
class Reconciler : NonCopyable {
 public:
  using Sync = std::function<Task<Result<>>(RequeueClock&)>;

  // Changes that come within `min_interval` of a sync share the next one.
  Reconciler(Client& client, std::string name, Duration min_interval, Sync sync);

  void wake();
  // For any subscription or callback.
  [[nodiscard]] auto waker() {
    return [this](const auto&... /*changed*/) { wake(); };
  }

 private:
  Task<> run(Duration min_interval);

  Client& client_;
  Sync sync_;
  bool is_woken_ = false;
  Signal woken_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::kube

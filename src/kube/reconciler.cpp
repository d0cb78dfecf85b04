#include "kube/reconciler.hpp"

#include "runtime/supervise.hpp"

namespace lifeboat::kube {

Reconciler::Reconciler(Client& client, std::string name, Duration min_interval, Sync sync)
    : client_(client), sync_(std::move(sync)), woken_(client.loop()), tasks_(client.loop()) {
  tasks_.spawn(retry_on_exception(client.loop(), std::move(name), [this, min_interval] { return run(min_interval); }));
}

void Reconciler::wake() {
  is_woken_ = true;
  woken_.notify();
}

Task<> Reconciler::run(Duration min_interval) {
  // Requeue times are by the wall clock and sleeps are not, so a long sleep is cut short in case that clock is
  // corrected.
  constexpr Duration longest_sleep = 30s;
  Loop& loop = client_.loop();
  for (Backoff pauses(250ms, 30s);;) {
    is_woken_ = false;
    RequeueClock clock(client_.now());
    if (!co_await sync_(clock)) {
      co_await loop.sleep(pauses.next(loop));
      continue;
    }
    pauses.reset();
    const auto limit = clock.next() ? std::optional(loop.now() + std::min(*clock.next() - client_.now(), longest_sleep))
                                    : std::nullopt;
    if (min_interval > 0s) {
      co_await loop.sleep(min_interval);
    }
    co_await woken_.wait_until(is_woken_ ? loop.now() : limit);
  }
}

}  // namespace lifeboat::kube

#include "engine/pod_list_check.hpp"

#include "runtime/backoff.hpp"

namespace lifeboat::engine {

void PodListCheck::note(const Node& node) {
  const bool is_newly_cordoned = node.unschedulable && !is_cordoned_;
  is_cordoned_ = node.unschedulable;
  if (is_newly_cordoned) {
    cordon_version_ = parse_integer(node.resource_version);
    has_listed_ = false;
    tasks_.cancel();
  }
}

bool PodListCheck::is_complete() const {
  return has_listed_ || (cordon_version_ && pods_.version() >= cordon_version_);
}

void PodListCheck::take(bool without_cordon) {
  if ((is_cordoned_ || without_cordon) && tasks_.size() == 0) {
    tasks_.spawn(list());
  }
}

Task<> PodListCheck::list() {
  Loop& loop = context_.services.loop;
  for (Backoff pauses(200ms, 4s); !has_listed_;) {
    const auto listed = co_await pods_.catch_up();
    has_listed_ = listed.has_value();
    if (!listed) {
      failures_.report(listed.error().text());
      co_await loop.sleep(pauses.next(loop));
    }
  }
  failures_.resolve();
  context_.wake();
}

}  // namespace lifeboat::engine

#include "engine/pods/pod_list_check.hpp"

#include "runtime/backoff.hpp"

namespace lifeboat::engine {

void PodListCheck::note(const Node& node) {
  const bool is_newly_cordoned = node.unschedulable && !is_cordoned_;
  is_cordoned_ = node.unschedulable;
  if (is_newly_cordoned) {
    ++cordons_;
    cordoned_at_ = context_.services.loop.now();
    witness_.clear();
    has_listed_ = false;
    tasks_.cancel();
  }
}

bool PodListCheck::is_complete() const {
  const Pod* witness = pods_.find(witness_);
  return has_listed_ || (!witness_.empty() && (witness == nullptr || witness->uid != witness_uid_));
}

void PodListCheck::note_removed(const Pod& pod, std::optional<int> under_cordon) {
  if (under_cordon && under_cordon == cordon() && !is_complete()) {
    witness_ = pod.full_name();
    witness_uid_ = pod.uid;
  }
}

void PodListCheck::take(bool without_cordon) {
  if ((is_cordoned_ || without_cordon) && tasks_.size() == 0) {
    tasks_.spawn(list());
  }
}

Task<> PodListCheck::list() {
  Loop& loop = context_.services.loop;
  for (Backoff pauses(200ms, 4s); !has_listed_;) {
    has_listed_ = failures_.note(co_await pods_.catch_up(is_cordoned_ ? cordoned_at_ : loop.now()));
    if (!has_listed_) {
      co_await loop.sleep(pauses.next(loop));
    }
  }
  context_.wake();
}

}  // namespace lifeboat::engine

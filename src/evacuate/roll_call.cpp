#include "evacuate/roll_call.hpp"

#include "runtime/backoff.hpp"

namespace lifeboat::evacuate {

void RollCall::note(const Node& node) {
  if (!std::exchange(is_cordoned_, node.unschedulable) && is_cordoned_) {
    cordon_version_ = parse_integer(node.resource_version);
    has_listed_ = false;
    tasks_.cancel();
  }
}

bool RollCall::is_complete() const { return has_listed_ || (cordon_version_ && pods_.version() >= cordon_version_); }

void RollCall::take(bool without_cordon) {
  if ((is_cordoned_ || without_cordon) && tasks_.size() == 0) {
    tasks_.spawn(list());
  }
}

Task<> RollCall::list() {
  Loop& loop = site_.services.loop;
  for (Backoff pauses(200ms, 4s); !has_listed_;) {
    const auto listed = co_await pods_.catch_up();
    has_listed_ = listed.has_value();
    if (!listed) {
      trouble_.report(listed.error().text());
      co_await loop.sleep(pauses.next(loop));
    }
  }
  trouble_.resolve();
  site_.wake();
}

}  // namespace lifeboat::evacuate

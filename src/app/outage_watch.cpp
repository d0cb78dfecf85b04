#include "app/outage_watch.hpp"

namespace lifeboat::app {
namespace {

constexpr Duration time_between_looks = 1s;
// Roughly how long it takes to find out that a connection is dead, and longer than this process is ever busy.
constexpr Duration time_to_notice = 5s;

}  // namespace

OutageWatch::OutageWatch(kube::Client& client, std::function<bool()> is_in_touch)
    : client_(client), is_in_touch_(std::move(is_in_touch)), last_look_(client.loop().now()), tasks_(client.loop()) {
  tasks_.spawn(run());
}

Outages OutageWatch::read() {
  const Instant now = client_.loop().now();
  const bool is_in_touch = is_in_touch_();
  if (!is_in_touch || now - last_look_ > time_to_notice) {
    began_ = began_.value_or(std::min(last_look_, now - time_to_notice));
  }
  if (began_) {
    outages_.note(client_.now() - std::chrono::ceil<Duration>(now - *began_), client_.now());
  }
  if (is_in_touch) {
    began_.reset();
  }
  last_look_ = now;
  return outages_;
}

Task<> OutageWatch::run() {
  for (;; co_await client_.loop().sleep(time_between_looks)) {
    read();
  }
}

}  // namespace lifeboat::app

#include "kube/catch_up.hpp"

#include <algorithm>

#include "runtime/backoff.hpp"

namespace lifeboat::kube {
namespace {

// A queue that other clusters share can ask all the time, so each list is followed by a rest several times as long.
constexpr int rest_per_list = 9;
// A command needs so many to begin.
constexpr int lists_without_rest = 3;
constexpr Instant::duration shortest_rest = 250ms;
constexpr Instant::duration longest_rest = 30s;

}  // namespace

CatchUp::CatchUp(Loop& loop, const Log& log, std::string_view what, List list)
    : loop_(loop), list_(std::move(list)), failures_(loop, log, fmt::format("check that no {} has been missed", what)) {
  tasks_.spawn(run());
}

bool CatchUp::is_fresh(Instant instant) {
  if (reached_ >= instant) {
    return true;
  }
  wanted_ = std::max(wanted_.value_or(instant), instant);
  asked_.notify();
  return false;
}

Task<> CatchUp::reach(Instant instant) {
  while (!is_fresh(instant)) {
    co_await listed_.wait();
  }
}

Task<> CatchUp::run() {
  int lists = 0;
  for (Backoff pauses(200ms, 4s);;) {
    while (reached_ >= wanted_) {
      co_await asked_.wait();
    }
    const Instant began = loop_.now();
    if (const auto listed = co_await list_(); !listed) {
      failures_.report(listed.error().text());
      co_await loop_.sleep(pauses.next(loop_));
      continue;
    }
    failures_.resolve();
    pauses.reset();
    reached_ = began;
    listed_.notify();
    lists = std::min(lists + 1, lists_without_rest);
    const auto rest = (loop_.now() - began) * (lists == lists_without_rest ? rest_per_list : 0);
    co_await loop_.sleep_until(loop_.now() + std::clamp(rest, shortest_rest, longest_rest));
  }
}

}  // namespace lifeboat::kube

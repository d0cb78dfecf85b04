#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "runtime/backoff.hpp"
#include "runtime/log.hpp"
#include "runtime/task_group.hpp"
#include "virtual_loop.hpp"

namespace lifeboat {
namespace {

using Trace = std::vector<std::string>;

Task<int> sleep_and_trace(Loop& loop, Duration duration, Trace& trace) {
  const OnExit leave([&trace] { trace.emplace_back("left"); });
  co_await loop.sleep(duration);
  trace.emplace_back("woke");
  co_return 7;
}

Task<> try_within(Loop& loop, Duration limit, Duration needed, Trace& trace) {
  const auto result = co_await within(loop, limit, sleep_and_trace(loop, needed, trace));
  trace.push_back(result ? std::to_string(*result) : "timed out");
}

TEST(Tasks, ATimeLimitCancelsTheTaskWhereItWaits) {
  VirtualLoop loop;
  Trace quick;
  Trace slow;
  TaskGroup group(loop);
  group.spawn(try_within(loop, 2s, 1s, quick));
  group.spawn(try_within(loop, 2s, 3s, slow));
  loop.advance(1min);
  EXPECT_EQ(quick, (Trace{"woke", "left", "7"}));
  EXPECT_EQ(slow, (Trace{"left", "timed out"}));
  EXPECT_EQ(group.size(), 0U);
}

TEST(Tasks, DestroyingAGroupCancelsNestedTasksAndTheirTimers) {
  VirtualLoop loop;
  Trace trace;
  {
    TaskGroup group(loop);
    group.spawn(try_within(loop, 5s, 3s, trace));
    loop.advance(1s);
    group.spawn(try_within(loop, 5s, 3s, trace));
  }
  loop.advance(1min);
  EXPECT_EQ(trace, Trace{"left"});
}

struct Owner {
  explicit Owner(Loop& loop) : tasks(loop) {}
  TaskGroup tasks;
};

Task<> drop_own_owner(Loop& loop, std::shared_ptr<Owner>& owner, Trace& trace) {
  const OnExit leave([&trace] { trace.emplace_back("left"); });
  loop.defer_delete(std::move(owner));
  trace.emplace_back("ran on");
  co_await loop.yield();
  trace.emplace_back("resumed");
}

TEST(Tasks, WhatATaskDropsOfItsOwnGoesOnceItHasSuspendedAndBeforeItResumes) {
  VirtualLoop loop;
  Trace trace;
  auto owner = std::make_shared<Owner>(loop);
  owner->tasks.spawn(drop_own_owner(loop, owner, trace));
  loop.advance(1s);
  EXPECT_EQ(trace, (Trace{"ran on", "left"}));
}

Task<> cancel_after_a_wait(Loop& loop, TaskGroup& group) {
  co_await loop.sleep(1s);
  group.cancel();
}

TEST(Tasks, ATaskMayCancelAnyGroupButItsOwn) {
  VirtualLoop loop;
  Trace trace;
  TaskGroup other(loop);
  TaskGroup own(loop, [&trace](const std::exception& failure) { trace.emplace_back(failure.what()); });
  other.spawn(try_within(loop, 5s, 3s, trace));
  own.spawn(cancel_after_a_wait(loop, other));
  own.spawn(cancel_after_a_wait(loop, own));
  loop.advance(1min);
  EXPECT_EQ(trace, (Trace{"left", "an assertion failed: no task cancels its own group"}));
}

Task<> wait_and_trace(Signal& signal, Trace& trace) {
  co_await signal.wait_for(10s);
  trace.emplace_back("resumed");
}

TEST(Tasks, ASignalResumesLaterOnceAndNotAfterCancellation) {
  VirtualLoop loop;
  Trace trace;
  Signal signal(loop);
  TaskGroup kept(loop);
  TaskGroup cancelled(loop);
  kept.spawn(wait_and_trace(signal, trace));
  cancelled.spawn(wait_and_trace(signal, trace));
  loop.advance(1s);
  signal.notify();
  signal.notify();
  EXPECT_TRUE(trace.empty());
  cancelled.cancel();
  loop.advance(1min);
  EXPECT_EQ(trace, Trace{"resumed"});
}

TEST(Backoff, DoublesWithJitterUpToItsBound) {
  VirtualLoop loop;
  Backoff pauses(1s, 3s);
  loop.next_random = 0;
  EXPECT_EQ(pauses.next(loop), 500ms);
  loop.next_random = 0.5;
  EXPECT_EQ(pauses.next(loop), 1500ms);
  EXPECT_EQ(pauses.next(loop), 2250ms);
  EXPECT_EQ(pauses.next(loop), 2250ms);
}

TEST(FailureLog, FlappingEndsOnItsFailureUntilItStopsAndAFreshEpisodeIsLoggedAgain) {
  VirtualLoop loop;
  Trace lines;
  const Log log([&lines](Level level, std::string_view message, const Fields&) {
    if (level != Level::Debug) {
      lines.emplace_back(message);
    }
  });
  FailureLog failures(loop, log, "read");
  for (int round = 0; round < 100; ++round) {
    failures.report("HTTP 500");
    failures.resolve();
    loop.advance(30s);
  }
  EXPECT_EQ(lines, (Trace{"Cannot read", "Able to read again", "Cannot read"}));
  loop.advance(30s);
  failures.resolve();
  EXPECT_EQ(lines.back(), "Able to read again");
  loop.advance(1h);
  EXPECT_TRUE(failures.report("HTTP 500"));
}

}  // namespace
}  // namespace lifeboat

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "kube/gate.hpp"
#include "kube/server_clock.hpp"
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

TEST(FailureLog, FlappingIsLoggedOnceAndAFreshEpisodeAgain) {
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
  EXPECT_EQ(lines, (Trace{"Cannot read", "Able to read again"}));
  loop.advance(1h);
  EXPECT_TRUE(failures.report("HTTP 500"));
}

struct GateTest : testing::Test {
  Task<> pass(std::string name, kube::Priority priority) {
    const auto turn = co_await gate.enter(priority);
    trace.push_back(std::move(name));
    co_await loop.sleep(1s);
  }

  VirtualLoop loop;
  kube::Gate gate{loop, 2, 1};
  Trace trace;
  TaskGroup group{loop};
};

TEST_F(GateTest, TheMostUrgentGoesFirstAndACordonNeverWaitsForEvictions) {
  using kube::Purpose;
  group.spawn(pass("first", {.purpose = Purpose::Evict}));
  group.spawn(pass("event", {.purpose = Purpose::Event}));
  group.spawn(pass("later", {.purpose = Purpose::Evict, .due = Time{20s}}));
  group.spawn(pass("sooner", {.purpose = Purpose::Evict, .due = Time{10s}}));
  group.spawn(pass("cordon", {.purpose = Purpose::Cordon}));
  loop.advance(0s);
  EXPECT_EQ(trace, (Trace{"first", "cordon"}));
  loop.advance(1min);
  EXPECT_EQ(trace, (Trace{"first", "cordon", "sooner", "later", "event"}));
}

TEST_F(GateTest, APauseHoldsEveryoneAndACancelledWaiterHoldsNobody) {
  gate.pause(3s);
  TaskGroup cancelled(loop);
  cancelled.spawn(pass("cancelled", {.purpose = kube::Purpose::Cordon}));
  group.spawn(pass("patient", {}));
  loop.advance(2s);
  cancelled.cancel();
  loop.advance(999ms);
  EXPECT_TRUE(trace.empty());
  loop.advance(1ms);
  EXPECT_EQ(trace, Trace{"patient"});
}

TEST(ServerClock, OurOwnStandsUnlessItIsMoreThanFiveSecondsOff) {
  VirtualLoop loop;
  kube::ServerClock clock(loop);
  const Time start = loop.wall_time();
  clock.observe(start + 4s, loop.now());
  EXPECT_EQ(clock.now(), start);
  clock.observe(start + 1h, loop.now());
  loop.advance(10s);
  EXPECT_EQ(clock.now(), start + 1h + 10s);
  loop.wall_at_start += 1h + 1s;  // Our clock is stepped to about the right time.
  EXPECT_EQ(clock.now(), loop.wall_time());
}

TEST(ServerClock, TheOldDateOfALongWatchIsNoSkew) {
  VirtualLoop loop;
  kube::ServerClock clock(loop);
  const Time date = loop.wall_time();
  const Instant sent = loop.now();
  loop.advance(7min);
  clock.observe(date, sent);
  EXPECT_EQ(clock.now(), loop.wall_time());
}

}  // namespace
}  // namespace lifeboat

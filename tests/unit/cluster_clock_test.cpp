#include "kube/cluster_clock.hpp"

#include <gtest/gtest.h>

#include "virtual_loop.hpp"

namespace lifeboat::kube {
namespace {

struct Clocks : testing::Test {
  [[nodiscard]] Time true_time() const { return start + std::chrono::floor<Duration>(loop.now() - began); }

  // A reply each second.
  void hear(ClusterClock& clock, Duration server_error, Seconds length) {
    for (Seconds spent{}; spent < length; ++spent) {
      clock.observe(true_time() + server_error, loop.now());
      loop.advance(1s);
    }
  }

  VirtualLoop loop;
  Time start = loop.wall_time();
  Instant began = loop.now();
};

TEST_F(Clocks, NoJumpOfTheServersClockMovesTheTimeHoweverLongItLasts) {
  ClusterClock clock(loop, false);
  hear(clock, 0s, 1s);
  for (const Duration error : std::vector<Duration>{3h, -3h, 1min, -1min}) {
    hear(clock, error, 1h);
    EXPECT_FALSE(clock.note_past(true_time() + error));
    EXPECT_EQ(clock.now(), true_time());
    EXPECT_FALSE(clock.is_disputed());
  }
}

TEST_F(Clocks, NorDoesOneOfTheHostsClock) {
  ClusterClock clock(loop, false);
  hear(clock, 0s, 1s);
  loop.wall_at_start += 3h;
  hear(clock, 0s, 1h);
  EXPECT_EQ(clock.now(), true_time());
}

TEST_F(Clocks, WhenBothJumpTogetherTheTimeFollowsOnceNoDeadlineIsBeingCounted) {
  ClusterClock clock(loop, false);
  hear(clock, 0s, 1s);
  ClusterClock::Countdown countdown = clock.begin_countdown();
  loop.wall_at_start += 3h;
  hear(clock, 3h, 1h);
  EXPECT_EQ(clock.now(), true_time());
  countdown.reset();
  hear(clock, 3h, 1s);
  EXPECT_EQ(clock.now(), true_time() + 3h);
}

TEST_F(Clocks, AServerThatIsAheadAtTheStartEndsNoDeadlineThatIsRunning) {
  ClusterClock clock(loop, false);
  hear(clock, 3h, 3s);
  const ClusterClock::Countdown countdown = clock.begin_countdown();
  hear(clock, 3h, 1h);
  EXPECT_FALSE(clock.note_past(true_time() + 5s));
  EXPECT_EQ(clock.now(), true_time());
}

TEST_F(Clocks, AHostThatIsAheadAtTheStartIsCorrectedByThreeReplies) {
  loop.wall_at_start += 1h;
  ClusterClock clock(loop, false);
  hear(clock, 0s, 2s);
  EXPECT_TRUE(clock.is_in_doubt());
  clock.note_heartbeat(loop.wall_time());
  hear(clock, 0s, 1s);
  EXPECT_LE(std::chrono::abs(clock.now() - true_time()), 1s);
}

TEST_F(Clocks, OneThatIsBehindIsCorrectedByAThirdClockOrAfterAMinute) {
  loop.wall_at_start -= 1h;
  ClusterClock witnessed(loop, false);
  ClusterClock alone(loop, false);
  hear(witnessed, 0s, 3s);
  EXPECT_TRUE(witnessed.note_past(true_time() - 5min));
  EXPECT_EQ(witnessed.now(), true_time());
  hear(alone, 0s, 59s);
  EXPECT_EQ(alone.now(), true_time() - 1h);
  hear(alone, 0s, 2s);
  EXPECT_EQ(alone.now(), true_time());
}

TEST_F(Clocks, AThirdClockShowsAServerThatIsBehindAtTheStartWhetherItIsHeardFirstOrLast) {
  ClusterClock first(loop, false);
  ClusterClock last(loop, false);
  EXPECT_FALSE(first.note_past(true_time() - 20s));
  hear(first, -2min, 3s);
  hear(last, -2min, 3s);
  EXPECT_FALSE(last.note_past(true_time() + 1h)) << "no clock agrees with that";
  EXPECT_TRUE(last.note_past(true_time() - 20s));
  hear(first, -2min, 1h);
  hear(last, -2min, 1h);
  EXPECT_EQ(std::pair(first.now(), last.now()), std::pair(true_time(), true_time()));
}

TEST_F(Clocks, ACommandStartsFromTheServersTime) {
  loop.wall_at_start -= 4min;
  ClusterClock clock(loop, true);
  hear(clock, 0s, 3s);
  EXPECT_EQ(clock.now(), true_time());
}

TEST_F(Clocks, DriftIsFollowed) {
  ClusterClock clock(loop, false);
  for (Duration drift{}; drift <= 5min; drift += 1s) {
    hear(clock, drift, 100s);
  }
  EXPECT_LE(std::chrono::abs(clock.now() - (true_time() + 5min)), unnoticed_skew);
}

TEST_F(Clocks, TheOldDateOfALongWatchIsNoDissent) {
  ClusterClock clock(loop, false);
  loop.advance(7min);
  clock.observe(start, began);
  EXPECT_FALSE(clock.is_in_doubt());
}

}  // namespace
}  // namespace lifeboat::kube

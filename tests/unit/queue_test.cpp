#include <gtest/gtest.h>

#include "core/notices/deadline.hpp"
#include "core/notices/listing.hpp"
#include "sources/queue/hook_plan.hpp"
#include "world.hpp"

namespace lifeboat::queue {
namespace {

Content read(std::string_view source, std::string_view type, std::string_view detail, Time issued = t0) {
  return read_message(fmt::format(R"({{"id":"e","source":"{}","detail-type":"{}","time":"{}","detail":{{{}}}}})",
                                  source, type, format_time(issued), detail),
                      t0, 120s);
}

Notice spot(std::string_view action, Time issued) {
  return read("aws.ec2", "EC2 Spot Instance Interruption Warning",
              fmt::format(R"("instance-id":"i-1","instance-action":"{}")", action), issued)
      .events.at(0)
      .notice;
}

Content health(std::string_view more) {
  return read("aws.health", "AWS Health Event",
              fmt::format(R"("service":"EC2","eventTypeCategory":"scheduledChange","eventArn":"a",{})", more));
}

TEST(Messages, ASpotDeadlineCountsFromTheEventAndNeverFromTheFuture) {
  EXPECT_EQ(spot("terminate", t0 - 80s).deadline, t0 + 40s);
  EXPECT_EQ(spot("stop", t0 + 1h).deadline, t0 + 120s);
  EXPECT_EQ(spot("hibernate", t0).deadline, std::nullopt);
}

TEST(Messages, BothSpellingsOfAReservationWarningCount) {
  for (const char* type : {"EC2 Capacity Reservation Instance Interruption Warning",
                           "EC2 Interruptible Capacity Reservation Instance Interruption Warning"}) {
    const Content content =
        read("aws.ec2", type, R"("instance-id":"i-1","instance-termination-time":"9999-12-31T23:59:59-01:00")");
    EXPECT_EQ(content.events.at(0).notice.deadline, t0 + 120s);
  }
}

TEST(Messages, AnOldStateChangeDoesNotDrainANodeThatIsReady) {
  for (const auto& [age, action] : {std::pair{1min, Action::Drain}, std::pair{12min, Action::None}}) {
    World world;
    const Content content =
        read("aws.ec2", "EC2 Instance State-change Notification", R"("instance-id":"i-1","state":"stopped")", t0 - age);
    apply_report(world.node, content.events.at(0).notice, t0);
    EXPECT_EQ(world.step(t0).resolved.terms.action, action);
  }
}

TEST(Messages, AHealthEventNamesEachInstanceOnceAndEndsTheResolvedOnes) {
  const Content content = health(R"("eventTypeCode":"AWS_EC2_SYSTEM_REBOOT_MAINTENANCE_SCHEDULED","endTime":"",
      "startTime":"Wed, 4 Mar 2026 12:00:00 GMT","affectedEntities":[{"entityValue":"i-1"},{"entityValue":"i-1"},{},
      {"entityValue":"arn:aws:ec2:r:1:instance/i-2","status":"RESOLVED"}])");
  ASSERT_EQ(content.events.size(), 2U);
  EXPECT_EQ(content.events[0].notice.code, "system-reboot");
  EXPECT_EQ(content.events[0].notice.start, t0 + 2h);
  EXPECT_EQ(content.events[1].instance, "i-2");
  EXPECT_EQ(content.events[1].notice.done_reason, "Cancelled");
}

TEST(Messages, AHealthEventWithAnUnreadableStartIsNotTakenForOneThatIsDueNow) {
  const Content content = health(R"("startTime":"next week","affectedEntities":[{"entityValue":"i-1"}])");
  EXPECT_TRUE(content.events.empty());
  EXPECT_EQ(content.discard, Discard::Unreadable);
}

struct HookPlan : testing::Test {
  HookStep step(Time now) {
    RequeueClock clock(now);
    const HookStep next = next_hook_step(state, settings, clock);
    requeue_time = clock.next();
    return next;
  }
  std::optional<Time> deadline(Time now) {
    RequeueClock clock(now);
    set_hook_deadline(state, settings, clock);
    return state.event.notice.deadline;
  }

  Settings settings;
  HookState state{.event = {.notice = hook_notice("i-1", {.name = "h", .timeout = 300s, .limit = 30000s}, t0)}};
  Hook& hook = state.event.notice.hook;
  std::optional<Time> requeue_time;
};

TEST_F(HookPlan, HeartbeatsStartAtOnceAndThenFollowTheTimeout) {
  EXPECT_EQ(step(t0), HookStep::Heartbeat);
  hook.heartbeat = t0;
  EXPECT_EQ(step(t0 + 1s), HookStep::Wait);
  EXPECT_EQ(requeue_time, t0 + 100s);
  EXPECT_EQ(deadline(t0), t0 + 30000s);
}

TEST_F(HookPlan, AChosenIntervalAndEndAreKeptTo) {
  settings = {.heartbeat_interval = 30s, .heartbeat_until = 100s};
  std::vector<Time> sent;
  for (Time now = t0; now < t0 + 300s; now += 1s) {
    const auto promised = deadline(now);
    if (step(now) == HookStep::Heartbeat) {
      hook.heartbeat = sent.emplace_back(now);
    }
    ASSERT_LE(promised, t0 + 390s);
  }
  EXPECT_EQ(sent, (std::vector{t0 + 30s, t0 + 60s, t0 + 90s}));
  EXPECT_EQ(deadline(t0 + 300s), t0 + 390s);
}

TEST_F(HookPlan, FailingHeartbeatsBringTheDeadlineNearOnlyAfterHalfTheTimeout) {
  hook.heartbeat = t0 + 1h;
  state.heartbeats = Heartbeats::Failing;
  EXPECT_EQ(deadline(t0 + 1h + 149s), t0 + 30000s);
  EXPECT_EQ(deadline(t0 + 1h + 150s), t0 + 1h + 300s);
}

TEST_F(HookPlan, AnUnknownTimeoutIsTakenForTheShortestButDoesNotEndTheNotice) {
  hook = {.name = "h", .heartbeat = t0};
  EXPECT_EQ(step(t0), HookStep::Describe);
  state.describe_at = t0 + 1min;
  EXPECT_EQ(step(t0 + 10s), HookStep::Heartbeat);
  EXPECT_EQ(deadline(t0), std::nullopt);
  World world;
  apply_report(world.node, state.event.notice, t0);
  EXPECT_EQ(time_of(world.step(t0 + 2h).resolved.terms.deadline), t0 + 120s);
}

TEST_F(HookPlan, ANodeThatOutlivesItsCompletedHookIsRestored) {
  World world;
  deadline(t0);
  apply_report(world.node, state.event.notice, t0);
  close_hook(state.event.notice, outcome::completed, 120s, t0 + 1min);
  apply_report(world.node, state.event.notice, t0 + 1min);
  EXPECT_EQ(world.step(t0 + 13min - 1s).resolved.terms.action, Action::Drain);
  EXPECT_EQ(world.step(t0 + 13min).resolved.terms.action, Action::None);
}

TEST_F(HookPlan, MetadatasNoticeOfTheSameScaleInDoesNotHurryTheDrain) {
  World world;
  world.policy.own_sources = {source_name::queue};
  world.notice(NoticeKind::ASGLifecycle).listed = true;
  const auto stage = [&](Time now) {
    return plan({{.admitted = false}, world.node}, world.policy, now).drain_state.phase;
  };
  EXPECT_EQ(stage(t0 + 9s), DrainState::Phase::Waiting);
  EXPECT_EQ(stage(t0 + 10s), DrainState::Phase::Draining);
  deadline(t0);
  apply_report(world.node, state.event.notice, t0);
  EXPECT_EQ(stage(t0 + 1h), DrainState::Phase::Waiting);
  EXPECT_EQ(time_of(world.step(t0).resolved.terms.deadline), t0 + 30000s);
}

TEST_F(HookPlan, AnAgentSeesTheEndComeWhenTheControllersHeartbeatsStop) {
  hook.heartbeat = t0;
  deadline(t0);
  const auto known_at = [&](Time now, bool reads_queue) {
    World world;
    if (reads_queue) {
      world.policy.own_sources = {source_name::queue};
    }
    apply_report(world.node, state.event.notice, t0);
    world.pod("a");
    return plan({.node = world.node}, world.policy, now).resolved.known_deadline;
  };
  EXPECT_EQ(known_at(t0 + 199s, false), t0 + 30000s);
  EXPECT_EQ(known_at(t0 + 200s, false), t0 + 300s);
  // A new leader is about to send one.
  EXPECT_EQ(known_at(t0 + 200s, true), t0 + 30000s);
}

TEST_F(HookPlan, NothingIsTriedForEver) {
  state.free_since = t0;
  state.complete_at = t0 + 1h;
  EXPECT_EQ(step(t0 + 899s), HookStep::Wait);
  EXPECT_EQ(step(t0 + 900s), HookStep::GiveUp);
}

}  // namespace
}  // namespace lifeboat::queue

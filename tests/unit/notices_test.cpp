#include <gtest/gtest.h>

#include "core/notices/listing.hpp"
#include "core/stages/conditions.hpp"
#include "core/stages/marks.hpp"
#include "world.hpp"

namespace lifeboat {
namespace {

using enum NoticeKind;

Listing maintenance(Time start, const std::string& id = "event-1") {
  return {.source = "cloud", .active = {{.kind = ScheduledEvent, .id = id, .start = start, .deadline = start}}};
}

Listing spot(Time deadline) {
  return {.source = "spot",
          .active = {{.kind = SpotInterruption, .id = format_time(deadline), .deadline = deadline}},
          .single_event = true};
}

TEST(Listing, ASingleEventKeepsItsEarliestDeadline) {
  World world;
  for (const Time deadline : {t0 + 120s, t0 + 121s, t0 + 40s, t0 + 122s}) {
    apply_listing(world.node, spot(deadline), t0);
  }
  ASSERT_EQ(world.node.notices.size(), 1U);
  EXPECT_EQ(world.node.notices[0].deadline, t0 + 40s);
}

TEST(Listing, OnlyAConclusiveListingOfTheSameSourceWithdraws) {
  World world;
  apply_listing(world.node, spot(t0 + 2min), t0);
  apply_listing(world.node, {.source = "spot"}, t0);
  apply_listing(world.node, {.source = "other", .conclusive = true}, t0);
  EXPECT_TRUE(world.node.notices[0].is_active());
  apply_listing(world.node, {.source = "spot", .conclusive = true}, t0);
  EXPECT_EQ(world.node.notices[0].done_reason, "Withdrawn");
}

TEST(Listing, AnEndedNoticeStaysForADayAndForAsLongAsItIsListed) {
  World world;
  apply_listing(world.node, maintenance(t0 + 10min), t0);
  world.step(t0);
  world.node.boot_id = "boot-2";
  world.step(t0 + 15min);
  apply_listing(world.node, maintenance(t0 + 10min), t0 + 72h);
  EXPECT_EQ(world.step(t0 + 72h).resolved.terms.action, Action::None);
  ASSERT_EQ(world.node.notices.size(), 1U);

  apply_listing(world.node, {.source = "cloud", .conclusive = true}, t0 + 1h);
  EXPECT_EQ(world.step(t0 + 1h).requeue_time, t0 + 15min + 24h);
  world.step(t0 + 15min + 24h);
  EXPECT_TRUE(world.node.notices.empty());
}

TEST(Listing, AnEventThatNeverHappenedCountsAgainWithANewDate) {
  World world;
  Listing with_window = maintenance(t0);
  with_window.active[0].window_end = t0 + 1min;
  apply_listing(world.node, with_window, t0);
  EXPECT_EQ(world.step(t0 + 11min).resolved.terms.action, Action::None);
  apply_listing(world.node, maintenance(t0 + 1h), t0 + 12min);
  EXPECT_EQ(world.step(t0 + 12min).resolved.terms.action, Action::Drain);
}

TEST(Listing, AnEventThatIsStillListedAndHasNoEndIsNotOutlived) {
  World world;
  apply_listing(world.node, maintenance(t0), t0);
  EXPECT_EQ(world.step(t0 + 100h).resolved.terms.action, Action::Drain);
}

TEST(Listing, AnUnreadableAnnotationIsNotOverwritten) {
  World world;
  const std::string taken = notice_name(ScheduledEvent, "cloud", "event-1");
  world.node.unreadable_notices.push_back({.name = taken});
  apply_listing(world.node, maintenance(t0), t0);
  EXPECT_NE(world.node.notices.at(0).name, taken);
}

TEST(Listing, EndedNoticesMakeRoomForNewOnes) {
  World world;
  for (int index = 0; index < 500; ++index) {
    Listing listing = maintenance(t0 + 100h, std::to_string(index));
    listing.conclusive = true;
    apply_listing(world.node, listing, t0 + Seconds{index});
  }
  EXPECT_EQ(world.node.notices.size(), max_notices_per_node);
  EXPECT_EQ(world.node.notices.back().id, "499");
}

TEST(ResolvedTerms, SeveralNoticesMakeOneEvacuation) {
  World world;
  world.policy.cordon_on_rebalance = true;
  world.notice(RebalanceRecommendation);
  world.notice(Manual);
  world.notice(ScheduledEvent, t0 + 30min);
  world.notice(StateChange);
  const ResolvedTerms resolved = world.step(t0).resolved;
  EXPECT_EQ(resolved.terms.action, Action::Drain);
  EXPECT_EQ(resolved.terms.deadline, (Deadline{t0 + 120s, true}));
  EXPECT_EQ(resolved.causes.front().kind, StateChange);
  EXPECT_EQ(resolved.causes.back().kind, RebalanceRecommendation);
}

TEST(ResolvedTerms, AnEventThatIsNotDrainedForLendsNoDeadline) {
  World world;
  world.notice(Manual);
  world.notice(ScheduledEvent, t0 + 1min).harmless = true;
  EXPECT_EQ(world.step(t0).resolved.terms.deadline, std::nullopt);
}

TEST(ResolvedTerms, MaintenanceIsDueAtItsLeadTime) {
  World world;
  world.notice(ScheduledEvent, t0 + 5h);
  const Plan early = world.step(t0);
  EXPECT_EQ(early.node.notices.at(0).action, Action::Report);
  EXPECT_FALSE(early.node.record);
  EXPECT_EQ(early.requeue_time, t0 + 4h);
  EXPECT_EQ(world.step(t0 + 4h).resolved.terms.action, Action::Drain);
}

TEST(ResolvedTerms, ANodeHasSurvivedOnlyWhenReadyAfterTheWholeWindow) {
  World world;
  world.notice(ScheduledEvent, t0).window_end = t0 + 2h;
  EXPECT_EQ(world.step(t0 + 2h + 599s).resolved.terms.action, Action::Drain);
  world.node.readiness = Readiness::Unreachable;
  EXPECT_EQ(world.step(t0 + 3h).resolved.terms.action, Action::Drain);
  world.node.readiness = Readiness::Ready;
  EXPECT_EQ(world.step(t0 + 3h).resolved.terms.action, Action::None);
}

TEST(ResolvedTerms, ARebootEndsASpotStopButNotATerminationThatIsStillToCome) {
  for (const std::string code : {"stop", "terminate"}) {
    World world;
    world.notice(NoticeKind::SpotInterruption, t0 + 2min).code = code;
    world.step(t0);
    world.node.boot_id = "boot-2";
    EXPECT_EQ(world.step(t0 + 1min).drains(), code == "terminate");
  }
}

TEST(ResolvedTerms, ANoticeThatIsStaleWhenFirstSeenDrainsNothing) {
  World world;
  world.pod("a");
  apply_listing(world.node, spot(t0 - 1h), t0);
  EXPECT_EQ(world.steps(t0), Names{});
  EXPECT_FALSE(world.node.unschedulable);
}

TEST(ResolvedTerms, AnInstanceThatItsGroupStillMeansToEndStaysDrained) {
  World world;
  world.notice(ASGLifecycle).listed = true;
  world.step(t0);
  world.node.boot_id = "boot-2";
  EXPECT_EQ(world.step(t0 + 40h).resolved.terms.action, Action::Drain);
}

TEST(Marks, ACordonThatWeHadToRenewBecomesOurs) {
  World world;
  world.node.unschedulable = true;
  world.notice(Manual);
  EXPECT_FALSE(world.step(t0).node.record->cordoned);
  world.node.unschedulable = false;
  EXPECT_TRUE(world.step(t0).node.unschedulable);
  world.node.notices.clear();
  EXPECT_FALSE(world.step(t0).node.unschedulable);
}

TEST(Marks, AForgedRecordCannotShedOtherPeoplesTaints) {
  World world;
  const Taint theirs{.key = "untrusted", .effect = "NoSchedule"};
  world.node.taints = {theirs};
  world.node.record = Record{.taints = {theirs}};
  EXPECT_EQ(world.step(t0).node.taints, std::vector{theirs});
}

TEST(Marks, ANodeMarkedForANoticeThatTurnsUnreadableStaysAsItIs) {
  World world;
  world.policy.rules.taint_node = true;
  const std::string name = world.notice(SpotInterruption, t0 + 2min).name;
  world.step(t0);
  world.node.notices.clear();
  world.node.unreadable_notices = {{.name = name, .from_later_release = true}};
  const Node before = world.node;
  EXPECT_EQ(world.step(t0 + 1h).node, before);
}

TEST(Conditions, AChangeOfMessageWaitsAndAChangeOfStatusDoesNot) {
  World world;
  world.notice(Manual);
  world.pod("a");
  world.pod("b");
  world.step(t0);
  world.pods.pop_back();
  const Plan soon = world.step(t0 + 14s);
  EXPECT_EQ(soon.node.find_condition(condition::draining)->message, "Manual. 2 pods left");
  EXPECT_EQ(soon.requeue_time, t0 + 15s);
  const Condition updated = *world.step(t0 + 15s).node.find_condition(condition::draining);
  EXPECT_EQ(updated.message, "Manual. 1 pod left");
  EXPECT_EQ(updated.transition, t0);
  world.pods.front().annotations["lifeboat.sh/drain"] = "wait";
  EXPECT_FALSE(world.step(t0 + 18s).node.find_condition(condition::draining)->message.contains("finish"));
  EXPECT_TRUE(world.step(t0 + 19s).node.find_condition(condition::draining)->message.contains("finish"));
  world.pods.clear();
  EXPECT_EQ(world.step(t0 + 19100ms).node.find_condition(condition::draining), nullptr);
}

TEST(Conditions, AnotherHandlersTerminatingIsLeftAlone) {
  World world;
  const Condition theirs{
      .type = "Terminating", .status = "True", .reason = "TerminationRequested", .message = "theirs"};
  world.node.conditions = {theirs};
  world.notice(SpotInterruption);
  world.step(t0);
  world.node.notices.clear();
  EXPECT_EQ(world.step(t0).node.conditions, std::vector{theirs});
}

TEST(Conditions, DrainedIsNotClaimedBeforeThePodsAreKnown) {
  World world;
  world.notice(SpotInterruption);
  const Plan unreadable = plan({.node = world.node}, world.policy, t0);
  EXPECT_TRUE(unreadable.node.unschedulable);
  EXPECT_EQ(unreadable.node.find_condition(condition::drained)->status, "False");
  EXPECT_EQ(unreadable.node.find_condition(condition::draining)->status, "True");
}

}  // namespace
}  // namespace lifeboat

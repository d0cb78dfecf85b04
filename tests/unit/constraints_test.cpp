#include <gtest/gtest.h>

#include "cli/context.hpp"
#include "core/pods/rule_matching.hpp"
#include "providers/machine_api/guard.hpp"
#include "store/annotations.hpp"
#include "store/workloads.hpp"
#include "world.hpp"

namespace lifeboat {
namespace {

struct Guided : testing::Test {
  Plan step(Time now) {
    NodeSnapshot snapshot{
        {.draining_since = t0, .stall_timer = watch}, world.node, world.node.progress(), world.workload()};
    snapshot.constraints = constraints;
    Plan made = plan(snapshot, world.policy, now);
    world.node = made.node;
    watch = made.stall_timer;
    return made;
  }

  World world;
  Constraints constraints;
  StallTimer watch;
  Hold paused{HoldReason::Paused, "incident"};
};

TEST_F(Guided, APauseStopsTheClockAndOnlyAProcessThatKnowsThePausesStartsItAgain) {
  world.notice(NoticeKind::Manual, t0 + 5min);
  world.pod("a");
  step(t0);
  constraints.pause = paused;
  EXPECT_TRUE(step(t0 + 1min).pods.steps.empty());
  constraints = {.knows_pauses = false};
  EXPECT_TRUE(step(t0 + 1h).drain_state.is_paused());
  constraints = {};
  const Plan resumed = step(t0 + 1h);
  EXPECT_EQ(resumed.window.deadline, t0 + 1h + 4min);
  EXPECT_EQ(resumed.pods.steps.size(), 1);
}

TEST_F(Guided, ACloudsDeadlineEndsThePauseOfItsPodsAndNotOfAPersonsDeadline) {
  world.notice(NoticeKind::Manual, t0 + 10s);
  world.notice(NoticeKind::SpotInterruption, t0 + 2min);
  world.pod("a");
  constraints = {.knows_pauses = false, .pause = paused};
  const Plan made = step(t0);
  EXPECT_EQ(made.pods.steps.size(), 1);
  EXPECT_EQ(made.window.deadline, t0 + 2min);
}

TEST_F(Guided, APausedMachineCanBeDrainedByHand) {
  world.notice(NoticeKind::MachineDeletion);
  constraints.platform_pause = paused;
  EXPECT_FALSE(step(t0).drain_state.allows_termination());
  world.notice(NoticeKind::Manual);
  world.pod("a");
  EXPECT_EQ(step(t0).pods.steps.size(), 1);
}

TEST_F(Guided, ADrainThatCanWaitDoesSoForAsLongAsPausesOrRulesAreUnknown) {
  world.notice(NoticeKind::Manual);
  world.pod("a");
  for (const Constraints& unknown : {Constraints{.knows_pauses = false}, Constraints{.knows_rules = false}}) {
    constraints = unknown;
    const Plan made = step(t0 + 24h);
    EXPECT_TRUE(made.pods.steps.empty());
    EXPECT_FALSE(made.drain_state.allows_termination());
    EXPECT_LE(made.requeue_time, t0 + 24h + 1s);
  }
  constraints = {};
  EXPECT_EQ(step(t0 + 24h).pods.steps.size(), 1);
}

TEST_F(Guided, WhatCannotBeReadStopsTheClockAndSaysWhy) {
  world.notice(NoticeKind::Manual, t0 + 5min);
  world.pod("a");
  constraints = {.knows_pauses = false, .unread_pauses = hold_if_unreadable("no answer")};
  EXPECT_EQ(step(t0).node.notices.front().hold->message, "no answer");
  constraints = {};
  EXPECT_EQ(step(t0 + 1h).window.deadline, t0 + 1h + 5min);
}

TEST_F(Guided, ACloudsDrainWaitsForUnreadableRulesOnlyUntilItsDeadlineIsNear) {
  world.notice(NoticeKind::ScheduledEvent, t0 + 30min);
  world.pod("a");
  constraints = {.knows_pauses = false, .knows_rules = false, .unread_rules = hold_if_unreadable("no answer")};
  const Plan early = step(t0);
  EXPECT_TRUE(early.pods.steps.empty());
  EXPECT_EQ(early.pods.blockers.at(0).why, "no answer");
  EXPECT_EQ(step(t0 + 21min).pods.steps.size(), 1);
}

TEST_F(Guided, ADrainThatIgnoresAPauseReleasesNoPausedMachine) {
  world.notice(NoticeKind::MachineDeletion);
  world.notice(NoticeKind::Manual).ignores_pause = true;
  world.pod("a");
  constraints.pause = paused;
  EXPECT_EQ(step(t0).pods.steps.size(), 1);
  world.pods.clear();
  EXPECT_FALSE(step(t0 + 1min).drain_state.allows_termination());
}

TEST_F(Guided, ADrainStallsWhenNoPodHasBeenToldToStopOrHasGoneForTheTimeout) {
  world.notice(NoticeKind::Manual);
  world.pod("blocked");
  Pod& slow = world.pod("slow");
  step(t0);
  slow.deletion = {.due = t0 + 1h};
  EXPECT_FALSE(step(t0 + 9min).drain_state.is_stalled);
  EXPECT_FALSE(step(t0 + 18min).drain_state.is_stalled);
  EXPECT_TRUE(step(t0 + 19min).drain_state.is_stalled);
  world.pods.pop_back();
  EXPECT_FALSE(step(t0 + 20min).drain_state.is_stalled);
}

TEST_F(Guided, RulesAreStoredWithTheTermsForAnEvacuatorThatCannotReadThem) {
  world.notice(NoticeKind::Manual);
  world.pod("kept").labels.add("app", "ceph");
  world.pod("moved");
  const std::optional<std::vector<PodRule>> rules = {
      {{.origin = "a rule",
        .pods = {{.key = "app", .values = {"ceph"}}},
        .namespaces = {{std::string(namespace_name_label), Requirement::Operator::NotIn, {"other"}}},
        .behavior = Behavior::Skip}}};
  constraints.platform_rules = list_of(rules);
  step(t0);
  const json::value annotations = json::object{{store::record_key, store::encode(*world.node.record)}};
  store::decode_annotations(JsonView(annotations), world.node);

  EXPECT_EQ(world.steps(t0), Names{"evict moved"});
  EXPECT_EQ(world.node.terms()->rules.by_selector, rules);
}

TEST_F(Guided, OfLongRulesTheTermsHoldWhatDecidesAboutTheNodesOwnPods) {
  using enum Requirement::Operator;
  world.notice(NoticeKind::Manual);
  world.pod("kept").labels.add("app", "ceph");
  world.pod("excepted").labels = {{"app", "ceph"}, {"role", "value-7"}};
  world.pod("moved");
  std::vector<std::string> many(20'000);
  std::ranges::generate(many, [index = 0]() mutable { return fmt::format("value-{}", index++); });
  const std::optional<std::vector<PodRule>> rules = {{
      {.origin = "elsewhere",
       .namespaces = {{std::string(namespace_name_label), In, many}},
       .behavior = Behavior::Skip},
      {.origin = "other pods", .pods = {{"app", In, many}}, .behavior = Behavior::Skip},
      {.origin = "storage",
       .pods = {{"app", In, {"ceph", "minio"}}, {"role", NotIn, many}},
       .namespaces = {{std::string(namespace_name_label), NotIn, many}},
       .behavior = Behavior::Skip},
  }};
  constraints.platform_rules = list_of(rules);
  step(t0);
  const std::string stored = store::encode(*world.node.record);
  const json::value annotations = json::object{{store::record_key, stored}};
  store::decode_annotations(JsonView(annotations), world.node);

  EXPECT_LT(stored.size(), 2000);
  EXPECT_EQ(world.steps(t0), (Names{"evict excepted", "evict moved"}));
  const std::vector<PodRule> kept = world.node.terms()->rules.by_selector;
  EXPECT_EQ(narrow_rules(*constraints.platform_rules, {}, kept), kept) << "pods that go must cause no write";
}

// t0 is Wednesday 4 March, 10:00.
TEST(Schedules, AreReadAsCronReadsThem) {
  for (const char* fired : {"0 10 * * *", "1 9 * * *", "*/15 9-17 * * MON-fri", "30 9 4 mar *", "30 9 1 * 3", "@hourly",
                            " 5/20  9 ? * 1,3 "}) {
    EXPECT_EQ(providers::has_fired_within(fired, 1h, t0), true) << fired;
  }
  for (const char* not_fired : {"0 9 * * *", "1 10 * * *", "30 9 * * sat", "30 9 5 * *", "30 9 * feb *", "@daily"}) {
    EXPECT_EQ(providers::has_fired_within(not_fired, 1h, t0), false) << not_fired;
  }
  for (const char* unreadable : {"", "* * * *", "60 * * * *", "*/0 * * * *", "5-1 * * * *", "@often", "* * 0 * *"}) {
    EXPECT_EQ(providers::has_fired_within(unreadable, 1h, t0), std::nullopt) << unreadable;
  }
  EXPECT_EQ(providers::has_fired_within("0 22 * * tue", 13h, t0), true);
  EXPECT_EQ(providers::has_fired_within("0 0 30 2 *", longest_duration, t0), false);
}

TEST(Selectors, AreReadAsKubectlReadsThem) {
  EXPECT_EQ(
      store::encode_selector(cli::parse_selector(" a=1, b.io/c == x ,d!=2,e in (x, y),f notin(z),g,! h,i=").value()),
      "a in (1),b.io/c in (x),d notin (2),e in (x,y),f notin (z),g,!h,i in ()");
  for (const char* wrong : {"a=b c", "a in x", "=b", "a>1", ",", "a in (x"}) {
    EXPECT_FALSE(cli::parse_selector(wrong)) << wrong;
  }
}

}  // namespace
}  // namespace lifeboat

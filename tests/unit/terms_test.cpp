// The terms, who has the node, and the stages. Each plan goes through the stored format, as between two processes.

#include <gtest/gtest.h>

#include <algorithm>

#include "core/notices/manual.hpp"
#include "core/report/summary.hpp"
#include "core/stages/marks.hpp"
#include "store/annotations.hpp"
#include "store/formats.hpp"
#include "world.hpp"

namespace lifeboat {
namespace {

Record read_record(const std::string& text) { return store::FieldCodec::decode("", text, Record{}).value(); }

using enum NoticeKind;

EvacuatorPolicy policy_of(Role role, const std::string& name, const std::vector<std::string>& flags = {}) {
  EvacuatorPolicy policy = app::parse_settings(flags, {}).value().policy;
  policy.self = {.role = role, .name = name};
  return policy;
}

TEST(StoredTerms, APlanWithNoNewsLeavesTheRecordAsItWasRead) {
  for (const Role role : {Role::Command, Role::Agent, Role::Controller}) {
    for (const Names& flags : {Names{}, Names{"--taint-node"}}) {
      World world{.policy = policy_of(role, "name", flags)};
      world.policy.own_sources = {source_name::command};
      request_drain(world.node, {}, t0);
      world.pod("a");
      const Record stored = read_record(store::encode(*world.step(t0).node.record));
      world.node.record = stored;
      EXPECT_EQ(*world.step(t0).node.record, stored) << stored.stored;
    }
  }
}

struct TwoEvacuators : testing::Test, World {
  // Each keeps its own watch on the other, as a process does.
  struct Process {
    EvacuatorPolicy policy;
    HandoverMemory watch;
    RemovalHistory history;
    Liveness other = Liveness::Unknown;
    bool is_restarted = false;
  };

  // A process that decides to take over plans again at once.
  Plan turn_of(Process& process, Time now) {
    const Plan first = plan_of(process, now);
    return first.requeue_time == now ? plan_of(process, now) : first;
  }

  Plan plan_of(Process& process, Time now) {
    PodSnapshot workload{.history = &process.history};
    for (const Pod& each : pods) {
      workload.pods.push_back(&each);
    }
    if (budgets) {
      workload.budgets["ns"] = {budgets->data()};
    }
    NodeSnapshot snapshot{{.is_restarted = process.is_restarted, .takeover_timer = process.watch},
                          node,
                          node.progress(),
                          workload,
                          volumes};
    snapshot.holder_liveness = process.other;
    Plan made = plan(snapshot, process.policy, now);
    process.watch = made.takeover_timer;
    node = made.node;
    if (node.record) {
      node.record = store::FieldCodec::decode("", store::encode(*node.record), Record{}).value();
    }
    return made;
  }

  // The agent has the node, and has stored that a budget blocks its one pod.
  void block_under_agent() {
    pod("db");
    agent.history.pods["db"].eviction.send(30s, t0);
    agent.history.pods["db"].eviction.finish(Outcome::RefusedByBudget, "no room", t0);
    turn_of(agent, t0);
  }

  Process agent{policy_of(Role::Agent, "a", {"--at-deadline=wait", "--node-termination-grace-period=3600"})};
  Process controller{policy_of(Role::Controller, "b/lifeboat", {"--grace-period=1", "--taint-node"})};
};

TEST_F(TwoEvacuators, TheOneThatTakesOverKeepsTheStoredTerms) {
  notice(ASGLifecycle);
  block_under_agent();
  const Node before = node;
  EXPECT_EQ(turn_of(controller, t0 + 5min).handover, Handover::StandBy);
  EXPECT_EQ(node, before);

  controller.other = Liveness::Gone;
  const Plan taken = turn_of(controller, t0 + 5min);

  EXPECT_EQ(taken.handover, Handover::HolderGone);
  EXPECT_EQ(node.claim()->evacuator, controller.policy.self);
  EXPECT_EQ(*node.terms(), *before.terms());
  EXPECT_EQ(grace_for(pods.front(), taken.window, t0 + 5min), 30s);
  EXPECT_EQ(taken.window.forcing_deadline, std::nullopt);
  EXPECT_TRUE(node.taints.empty());
}

TEST_F(TwoEvacuators, OnlyARestartRewritesAndOnlyItsOwnTerms) {
  notice(ASGLifecycle);
  block_under_agent();
  agent.policy.at_deadline = AtDeadline::Delete;
  EXPECT_EQ(turn_of(agent, t0).resolved.terms.at_deadline, AtDeadline::Wait);
  controller.other = Liveness::Gone;
  controller.is_restarted = true;
  const Node under_agent = node;
  turn_of(controller, t0);
  EXPECT_EQ(turn_of(controller, t0).resolved.terms.at_deadline, AtDeadline::Wait);

  node = under_agent;
  agent.is_restarted = true;
  EXPECT_EQ(turn_of(agent, t0).resolved.terms.at_deadline, AtDeadline::Delete);
}

TEST_F(TwoEvacuators, OneNoticesRuleDoesNotApplyToAnothersDeadline) {
  notice(SpotInterruption, t0 + 2min);
  block_under_agent();
  notice(Manual, t0 + 1h).source = source_name::command;
  const Plan both = turn_of(agent, t0);
  EXPECT_EQ(both.window.deadline, t0 + 2min);
  EXPECT_EQ(both.window.forcing_deadline, t0 + 1h);
  node.notices.front().end(ending::withdrawn, t0);
  EXPECT_EQ(turn_of(agent, t0).window.deadline, t0 + 1h);
}

TEST_F(TwoEvacuators, ABlockedDrainIsNoSignOfDeathButABudgetWithRoomIs) {
  notice(ASGLifecycle);
  block_under_agent();
  budgets = {{{.name = "b", .selector = std::vector<Requirement>{}}}};
  turn_of(controller, t0);
  EXPECT_EQ(turn_of(controller, t0 + 30min).handover, Handover::StandBy);
  budgets->front().disruptions_allowed = 1;
  EXPECT_EQ(turn_of(controller, t0 + 30min).requeue_time, t0 + 30min + 10s);
  EXPECT_EQ(turn_of(controller, t0 + 30min + 10s).handover, Handover::HolderIdle);
}

TEST_F(TwoEvacuators, WithNoDeadlineAndNoLeaseSilenceCountsAfterTenMinutes) {
  notice(Manual);
  block_under_agent();
  turn_of(controller, t0);
  EXPECT_EQ(turn_of(controller, t0 + 599s).handover, Handover::StandBy);
  EXPECT_EQ(turn_of(controller, t0 + 600s).handover, Handover::HolderIdle);
}

TEST_F(TwoEvacuators, OneThatHoldsItsLeaseMayBeSlowButNotMissADeadline) {
  notice(SpotInterruption, t0 + 2min);
  pod("a");
  turn_of(controller, t0);
  agent.other = Liveness::Alive;
  turn_of(agent, t0);
  EXPECT_EQ(turn_of(agent, t0 + 113s).handover, Handover::StandBy);
  EXPECT_EQ(turn_of(agent, t0 + 114s).handover, Handover::StandBy);  // The pod's last safe moment, with 1 s of grace.
  const Plan taken = turn_of(agent, t0 + 117s);
  EXPECT_EQ(taken.handover, Handover::HolderIdle);
  EXPECT_EQ(taken.pods.steps.size(), 1U);
}

TEST_F(TwoEvacuators, APodThatIsToldToStopIsProgress) {
  notice(Manual);
  pod("a");
  pod("b");
  turn_of(agent, t0);
  turn_of(controller, t0);
  pods.front().deletion = {.due = t0 + 1h, .grace = 1h};
  turn_of(controller, t0 + 9s);
  EXPECT_EQ(turn_of(controller, t0 + 18s).handover, Handover::StandBy);
  EXPECT_EQ(turn_of(controller, t0 + 19s).handover, Handover::HolderIdle);
}

TEST_F(TwoEvacuators, AnAgentGoesWithItsNode) {
  notice(Manual);
  block_under_agent();
  node.readiness = Readiness::Unreachable;
  EXPECT_EQ(turn_of(controller, t0).handover, Handover::HolderGone);
}

TEST_F(TwoEvacuators, OneThatOnlyCordonsNeverTakesADrainOverAndGivesWayToARepair) {
  agent.policy.cordon_only = true;
  notice(SpotInterruption, t0 + 2min);
  pod("a");
  turn_of(agent, t0);
  EXPECT_EQ(turn_of(controller, t0 + 1min).handover, Handover::StandBy);

  controller.policy.own_sources = {source_name::repair};
  notice(Repair).source = source_name::repair;
  turn_of(agent, t0 + 1min);
  EXPECT_EQ(node.notices.back().action, Action::None);
  turn_of(controller, t0 + 1min);
  EXPECT_TRUE(turn_of(controller, t0 + 70s).is_ours());

  agent.other = Liveness::Gone;
  EXPECT_EQ(turn_of(agent, t0 + 70s).handover, Handover::StandBy);
}

TEST_F(TwoEvacuators, ACommandsDefaultsDoNotBecomeTheRules) {
  Process command{policy_of(Role::Command, "ann")};
  command.policy.own_sources = {source_name::command};
  request_drain(node, {}, t0);
  notice(SpotInterruption);
  EXPECT_EQ(turn_of(command, t0).resolved.terms.deadline, std::nullopt);
  EXPECT_EQ(turn_of(controller, t0).handover, Handover::FromCommand);
  EXPECT_EQ(node.terms()->pod_grace, 1s);
  EXPECT_EQ(node.terms()->deadline, (Deadline{t0 + 120s, false}));
}

TEST(Stages, APersonsDeadlineThatWasMetStaysSpentThoughTheWriteThatSaysSoIsLost) {
  World world;
  world.notice(Manual, t0 + 2s);
  ASSERT_TRUE(world.step(t0).progress.finished);
  const Node stored = world.node;
  world.pod("late");
  const Plan unsaved = world.step(t0 + 10s);
  ASSERT_EQ(unsaved.resolved.known_deadline, std::nullopt);

  const PodSnapshot workload{.pods = {&world.pods.front()}, .history = &world.history};
  const Plan again = plan({.node = stored, .progress = unsaved.progress, .workload = workload}, world.policy, t0 + 11s);

  EXPECT_EQ(again.resolved.known_deadline, std::nullopt);
  EXPECT_FALSE(again.progress.deadline_missed);
}

TEST(Stages, ANodeGoesThroughThemInOrderAndBackForALatePod) {
  World world;
  const auto stage = [&](Time now) {
    const Node node = world.step(now).node;
    return node.record ? name_in(stage_names, node.record->stage.value()) : "";
  };
  world.notice(ASGLifecycle, t0 + 1h).hook = {.group = "g", .name = "h"};
  world.pod("a");
  world.volumes = {"disk"};
  EXPECT_EQ(stage(t0), "evict");
  world.pods.clear();
  EXPECT_EQ(stage(t0 + 1s), "detach");
  EXPECT_EQ(world.node.record->remaining.volumes, Names{"disk"});
  world.volumes = Names{};
  EXPECT_EQ(stage(t0 + 2s), "act");
  world.pod("late");
  EXPECT_EQ(stage(t0 + 3s), "evict");
  world.pods.clear();
  world.node.notices.front().hook.outcome = "Completed";
  EXPECT_EQ(stage(t0 + 4s), "verify");
  world.node.boot_id = "boot-2";
  world.node.notices.front().boot_id = "boot-1";
  EXPECT_EQ(stage(t0 + 5s), "restore");
  EXPECT_EQ(stage(t0 + 5s), "");
}

TEST(Stages, MarkingWithoutARecordIsABugAndSaysSo) {
  Node node;
  EXPECT_THROW(add_cordon(node), std::logic_error);
}

TEST(Requests, AskingAgainAtTheSameMomentChangesNothingWhateverStoodBefore) {
  const std::vector<ManualDrain> requests = {{{.description = "ann"}},
                                             {{.description = "ann"}, 0s},
                                             {{.description = "bob"}, 1h},
                                             {{.description = "cy", .pod_grace = 5s}}};
  for (const ManualDrain& first : requests) {
    for (const ManualDrain& second : requests) {
      World world;
      world.pod("a");
      request_drain(world.node, first, t0);
      world.step(t0);
      request_drain(world.node, second, t0 + 1s);
      const Node once = world.node;
      request_drain(world.node, second, t0 + 1s);
      EXPECT_EQ(world.node, once);
      const bool keeps_bobs = first.notice.description == "bob" && second.notice.description != "bob";
      EXPECT_EQ(std::ranges::count(world.node.notices, t0 + 1h, &Notice::deadline), keeps_bobs ? 1 : 0);
    }
  }
}

TEST(Requests, APersonsDeadlineThatWasMetDoesNotCountAgainstLaterPodsButACloudsDoes) {
  for (const bool is_asked_again : {false, true}) {
    for (const NoticeKind kind : {Manual, SpotInterruption}) {
      World world;
      world.notice(kind, t0 + 1min);
      world.step(t0);
      world.pod("late");
      if (is_asked_again) {
        world.node.unschedulable = false;
        request_drain(world.node, {}, t0 + 2min);
      }
      world.step(t0 + 2min);
      EXPECT_EQ(world.step(t0 + 2min).window.forcing_deadline.has_value(), kind == SpotInterruption);
    }
  }
}

TEST(Summaries, HaveEveryBlockerAsItWasWhateverItsWords) {
  World world;
  world.notice(Manual);
  for (int index = 0; index < 10; ++index) {
    const std::string name = world.pod(fmt::format("p.{}", index)).name;
    world.history.pods[name].eviction.finish(Outcome::Refused, "No. Not a/b, since you ask. 3 pods left", t0);
  }
  const Plan made = world.step(t0);
  world.node.record = read_record(store::encode(*world.node.record));
  world.node.conditions.clear();

  const Remaining left = summarize(world.node, t0).remaining;

  EXPECT_EQ(left.pods, 10);
  EXPECT_EQ(left.more_blockers, 2);
  EXPECT_EQ(left.blockers, std::vector(made.pods.blockers.begin(), made.pods.blockers.begin() + 8));
}

TEST(StoredTerms, DamageCostsNothingElseAndWhatIsUnknownIsKeptOrCountsAsMild) {
  const Record damaged = read_record(R"({"v":1,"cordoned":true,"terms":7,"evacuator":[],"stage":{}})");
  EXPECT_TRUE(damaged.cordoned && !damaged.terms && !damaged.claim && !damaged.stage);

  Record later = read_record(R"({"v":1,"evacuator":{"role":"agent","a":1},"terms":{"b":2,"rules":{"c":3},)"
                             R"("causes":[{"notice":"n","action":"Drain","atDeadline":"explode","d":4}]}})");
  EXPECT_EQ(later.terms->causes.at(0).at_deadline, AtDeadline::Wait);
  later.cordoned = true;
  for (const char* field : {R"("a":1)", R"("b":2)", R"("c":3)", R"("d":4)"}) {
    EXPECT_TRUE(store::encode(later).contains(field)) << field;
  }
}

}  // namespace
}  // namespace lifeboat

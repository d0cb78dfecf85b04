#include "core/admission/admission.hpp"

#include <gtest/gtest.h>

#include <deque>

#include "core/admission/repair_holds.hpp"
#include "core/maintenance/pool_plan.hpp"
#include "world.hpp"

namespace lifeboat {
namespace {

struct Admission : testing::Test {
  using enum DrainState::Phase;

  Node& add(const std::string& name, DrainState state = {}, const LabelSet& labels = {}) {
    Node& node = nodes.emplace_back(Node{.name = name, .labels = labels, .readiness = Readiness::Ready});
    cluster.nodes.push_back({&node, std::move(state)});
    return node;
  }

  Node& add_control_plane(const std::string& name, DrainState state = {}) {
    return add(name, std::move(state), {{"node-role.kubernetes.io/control-plane", ""}});
  }

  static void begin(Node& node, Operation::Phase phase, Time began = t0) {
    node.unschedulable = true;
    node.operations = {
        {.kind = Operation::Kind::Maintenance, .uid = "0", .phase = phase, .began = began, .steps_left = {"Reboot"}}};
    if (node.operations.front().is_at_steps()) {
      node.operations.front().step = {.kind = StepKind::Reboot, .is_taken = true};
    }
  }

  [[nodiscard]] Names admitted() const { return admit(cluster, limits).drains; }
  [[nodiscard]] Hold hold_on(const std::string& name) const { return admit(cluster, limits).held_drains.at(name); }

  std::vector<PoolReport> pools(std::size_t count, std::size_t max_unavailable = 1) {
    std::vector<const Maintenance*> all;
    all.reserve(count);
    for (std::size_t index = 0; index < count; ++index) {
      all.push_back(&maintenances.emplace_back(Maintenance{.uid = std::to_string(index),
                                                           .steps = {{.kind = StepKind::Reboot}},
                                                           .max_unavailable = {.amount = max_unavailable}}));
    }
    RequeueClock clock(t0);
    return plan_pools(all, cluster, {}, clock);
  }

  std::deque<Node> nodes;
  std::deque<Maintenance> maintenances;
  ClusterView cluster;
  Limits limits{.max_in_group = {.amount = 1}, .group_labels = {"pool"}};
};

TEST_F(Admission, APercentageRoundsDownButLetsOneThrough) {
  limits = app::parse_settings({}, {}).value().limits;
  add("a", {Waiting, {t0 + 1h}});
  add("b", {Waiting, {t0}});
  add("c", {Waiting});
  add("d");
  const auto admitted_of = [&](std::size_t size, DrainState::Phase other) {
    cluster.group_sizes = {{"", size}};
    cluster.nodes.back().state.phase = other;
    return admitted();
  };
  EXPECT_EQ(admitted_of(4, Idle), Names{"b"});
  EXPECT_EQ(admitted_of(29, Cleared), (Names{"b", "a"}));
  EXPECT_EQ(admitted_of(29, Draining), Names{"b"});
  EXPECT_EQ(admitted_of(19, Draining), Names{});
}

TEST_F(Admission, GivesDrainsAndRepairsOneTypedReasonEach) {
  add_control_plane("a", {Waiting}).do_not_repair = "lifeboat.sh/do-not-repair";
  add_control_plane("b", {Waiting});
  add("c", {Waiting});
  add("d", {Waiting}, {{"pool", "other"}});
  add("e", {Waiting}, {{"pool", "third"}});
  limits.max_in_cluster = 2;
  EXPECT_EQ(admitted(), (Names{"a", "d"}));
  EXPECT_EQ(hold_on("b").reason, HoldReason::ControlPlaneLimit);
  EXPECT_EQ(hold_on("c").reason, HoldReason::GroupLimit);
  EXPECT_EQ(hold_on("e").reason, HoldReason::ClusterLimit);

  const Ownership owner{.provider = "x"};
  const RepairPolicy policy{.max_unhealthy = {.amount = 9}, .takes_control_plane = true};
  RepairView view{.cluster = cluster, .policies = {{"p", {.policy = &policy}}}};
  std::vector<RepairRequest> requests;
  std::ranges::for_each(nodes,
                        [&](const Node& node) { requests.push_back({.node = &node, .owner = &owner, .policy = "p"}); });
  const auto holds = admit_repairs(requests, view);
  EXPECT_EQ(holds.size(), 4U);
  EXPECT_FALSE(holds.contains("b"));
  EXPECT_EQ(holds.at("a").reason, HoldReason::DoNotRepair);
  EXPECT_EQ(holds.at("c").reason, HoldReason::TooManyRepairs);
}

TEST_F(Admission, AStalledDrainHoldsUpOnlyTheOtherDrainsOfItsGroup) {
  add("stalled", {Draining}, {{"pool", "a"}});
  add("peer", {Waiting}, {{"pool", "a"}});
  add("repair", {Waiting}, {{"pool", "a"}}).notices = {{.kind = NoticeKind::Repair}};
  add("stranger", {Waiting});
  limits.max_in_cluster = 1;
  EXPECT_EQ(admitted(), Names{});
  limits.max_in_cluster = 2;
  cluster.nodes.front().state.is_stalled = true;
  EXPECT_EQ(admitted(), (Names{"repair", "stranger"}));
}

TEST_F(Admission, ANodeIsBusyUntilItsStepsAreVerifiedAndNotOnceItHasFailed) {
  Node& other = add("other", {Cleared});
  add("next", {Waiting});
  using enum Operation::Phase;
  for (const auto phase : {Operation::Phase::Draining, Stepping, Returning, Operation::Phase::Settling}) {
    begin(other, phase);
    EXPECT_EQ(admitted(), Names{});
  }
  begin(other, Failed);
  EXPECT_EQ(admitted(), Names{"next"});
}

TEST_F(Admission, AnotherToolsNodeCountsButTwoOfThoseDoNotWaitForEachOther) {
  add("theirs").busy_mark = "karpenter.sh/disrupted";
  Node& next = add("next", {Waiting});
  EXPECT_TRUE(hold_on("next").message.ends_with("another tool has node theirs"));
  next.busy_mark = "karpenter.sh/disrupted";
  EXPECT_EQ(admitted(), Names{"next"});
}

TEST_F(Admission, DeadNodesDoNotWaitForEachOther) {
  add("first", {Draining}).readiness = Readiness::Unreachable;
  add("live", {Waiting});
  add("second", {Waiting}).readiness = Readiness::Unreachable;
  EXPECT_EQ(admitted(), Names{"second"});
}

TEST_F(Admission, AControlPlaneNodeWaitsForOneThatIsNotReady) {
  for (const char* role : {"control-plane", "master", "etcd", "controlplane"}) {
    cluster = {};
    add("down", {}, {{std::string("node-role.kubernetes.io/") + role, "true"}}).readiness = Readiness::NotReady;
    add_control_plane("next", {Waiting});
    EXPECT_EQ(hold_on("next").message, "control-plane node down is not Ready") << role;
  }
}

TEST_F(Admission, AStatedLimitBeatsTheDefaultAndNotTheControllers) {
  const auto admitted_with = [&](NoticeKind kind, std::size_t stated) {
    cluster = {};
    for (const char* name : {"a", "b", "c"}) {
      add(name, {Waiting}).notices = {{.kind = kind, .max_concurrent = Share{.amount = stated}}};
    }
    return admitted().size();
  };
  limits.max_in_group.amount = 2;
  EXPECT_EQ(admitted_with(NoticeKind::Manual, 3), 3U);
  EXPECT_EQ(admitted_with(NoticeKind::Manual, 1), 1U);
  EXPECT_EQ(admitted_with(NoticeKind::Maintenance, 3), 3U);
  limits.is_stated = true;
  EXPECT_EQ(admitted_with(NoticeKind::Manual, 1), 1U);
  EXPECT_EQ(admitted_with(NoticeKind::Maintenance, 3), 2U);
  EXPECT_EQ(admitted_with(NoticeKind::Manual, 3), 2U);
  EXPECT_TRUE(hold_on("c").message.contains("the controller's --max-concurrent-drains"));
}

TEST_F(Admission, ABatchStopsAtWorkloadsThatDidNotSettleAndStaysStopped) {
  Node& next = add("next", {Waiting});
  next.notices = {{.batch = "ours"}};
  cluster.settling = {{.node_name = "gone", .batch = "other", .settling = {.has_timed_out = true}}};
  EXPECT_EQ(admitted(), Names{"next"});
  cluster.settling.front().batch = "ours";
  next.notices.front().hold = hold_on("next");
  cluster.settling.clear();
  EXPECT_EQ(hold_on("next").reason, HoldReason::Halted);
}

TEST_F(Admission, TwoMaintenancesOfOnePoolShareItsLimit) {
  add("a");
  add("b");
  const auto reports = pools(2);
  EXPECT_EQ(reports[0].admission.nodes.size(), 1U);
  EXPECT_EQ(reports[1].admission.nodes.size(), 0U);
}

TEST_F(Admission, CordonedNodesGoOneAtATimeAndHoldUpTheRest) {
  add("a");
  add("b").unschedulable = true;
  add("c").unschedulable = true;
  EXPECT_EQ(pools(1)[0].admission.nodes, std::vector<const Node*>{&nodes[1]});
}

TEST_F(Admission, OfTwoDrainedNodesOnlyOneTakesItsStepOnceAThirdIsDown) {
  begin(add("early", {Cleared}), Operation::Phase::Draining);
  begin(add("late", {Cleared}), Operation::Phase::Draining, t0 + 1s);
  Node& third = add("third");
  EXPECT_TRUE(pools(1, 2)[0].held_steps.empty());
  third.readiness = Readiness::Unreachable;
  const auto held = pools(1, 2)[0].held_steps;
  EXPECT_EQ(held.size(), 1U);
  EXPECT_EQ(held.at("late").reason, HoldReason::TooManyUnavailable);
}

}  // namespace
}  // namespace lifeboat

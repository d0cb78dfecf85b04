#include <gtest/gtest.h>

#include "core/admission/admission.hpp"
#include "core/fit/scheduler.hpp"
#include "store/annotations.hpp"
#include "store/needs.hpp"
#include "store/objects.hpp"
#include "world.hpp"

namespace lifeboat {
namespace {

struct Replicas {
  bool is_read = false;
  int ready = 0;
  int unready = 0;
  int unready_before = 0;
  std::optional<std::int64_t> wanted;
  std::string why;
};

struct Settles : testing::Test {
  Settles() {
    Pod& pod = world.pod("db-0");
    pod.owner_api_version = id.api_version;
    pod.owner_kind = id.kind;
    pod.owner_name = id.name;
    pod.node_name = "n";
  }

  // The Node goes through its stored form, as it would to another process.
  Plan step(Time now) {
    Plan made = plan({.node = world.node,
                      .progress = world.node.progress(),
                      .workload = world.workload(),
                      .attached_volumes = Names{},
                      .settling = world.node.record ? world.node.record->settling : Settling{},
                      .surroundings = around,
                      .is_awaited = true},
                     world.policy, now);
    world.node = made.node;
    if (world.node.record) {
      const json::value annotations = json::object{{store::record_key, store::encode(*world.node.record)}};
      store::decode_annotations(JsonView(annotations), world.node);
    }
    return made;
  }

  // The node's own pods, and these on another.
  void see(const Replicas& replicas) {
    owner = {.replicas = replicas.wanted, .max_unavailable = 1};
    others.assign(static_cast<std::size_t>(replicas.ready) + static_cast<std::size_t>(replicas.unready),
                  Pod{.node_name = "m", .created = t0 - 1h});
    WorkloadView& view =
        around.workloads[id] = {.known = replicas.is_read ? WorkloadDetail::Replicas : WorkloadDetail::None,
                                .read_error = replicas.why,
                                .owner = replicas.wanted ? &owner : nullptr,
                                .replicas = world.workload().pods};
    for (int index = 0; Pod& each : others) {
      each.ready = index < replicas.ready;
      each.ready_since = index++ < replicas.ready + replicas.unready_before ? t0 - 1h : t0;
      view.replicas.push_back(&each);
    }
  }

  void drain(int ready_before) {
    world.notice(NoticeKind::Manual);
    see({.is_read = true, .ready = ready_before - 1});
    step(t0);
    world.pods.clear();
    around = {};
    step(t0);
  }

  bool holds_slot(const Replicas& replicas, Time now) {
    see(replicas);
    return step(now).drain_state.is_settling();
  }

  World world;
  WorkloadId id{"ns", "apps/v1", "StatefulSet", "db"};
  Workload owner;
  std::vector<Pod> others;
  Surroundings around;
};

TEST_F(Settles, APodWaitsUntilItsOwnWorkloadsCountIsStoredAndNoOtherPodDoes) {
  world.notice(NoticeKind::Manual);
  world.pod("free");
  EXPECT_EQ(step(t0).pods.steps.size(), 1);
  see({.is_read = true, .ready = 2, .wanted = 3});
  around.workloads[id].replicas.erase(around.workloads[id].replicas.begin() + 1);
  EXPECT_EQ(step(t0 + 1s).pods.steps.size(), 1);
  EXPECT_EQ(world.node.record->history.workloads.at(0).ready_before, 3);
  EXPECT_EQ(step(t0 + 1s).pods.steps.size(), 2);
}

TEST_F(Settles, ASpotDrainDoesNotStopToCountAndLaterLeavesOutWhatWasBrokenBefore) {
  world.notice(NoticeKind::SpotInterruption, t0 + 2min);
  EXPECT_EQ(step(t0).pods.steps.size(), 1);
  world.pods.clear();
  EXPECT_TRUE(holds_slot({.is_read = true, .ready = 1, .unready = 2, .unready_before = 1, .wanted = 3}, t0));
  EXPECT_FALSE(holds_slot({.is_read = true, .ready = 2, .unready = 1, .unready_before = 1, .wanted = 3}, t0));
}

TEST_F(Settles, AFailedReadIsNotTakenForSettledAndHoldsNoMachine) {
  drain(3);
  EXPECT_TRUE(holds_slot({.why = "it cannot be read"}, t0 + 9min));
  EXPECT_TRUE(step(t0 + 9min).drain_state.allows_termination());
  EXPECT_FALSE(holds_slot({.why = "it cannot be read"}, t0 + 10min));
  EXPECT_TRUE(world.node.record->settling.has_timed_out);
}

TEST_F(Settles, AnOwnerWhoseWishesAreUnknownGetsHalfAMinuteToMakeAPod) {
  drain(3);
  EXPECT_TRUE(holds_slot({.is_read = true, .ready = 2}, t0 + 29s));
  EXPECT_TRUE(holds_slot({.is_read = true, .ready = 2, .unready = 1}, t0 + 1min));
  EXPECT_FALSE(holds_slot({.is_read = true, .ready = 2}, t0 + 1min));
}

TEST_F(Settles, ANodeThatComesBackLateGetsTheWholeTimeoutAgain) {
  drain(1);
  const Replicas pending{.is_read = true, .unready = 1, .wanted = 1};
  EXPECT_FALSE(holds_slot(pending, t0 + 12min));
  world.node.notices.front().end(ending::rebooted, t0 + 12min);
  EXPECT_TRUE(holds_slot(pending, t0 + 12min));
  EXPECT_TRUE(holds_slot(pending, t0 + 21min));
  EXPECT_EQ(world.node.record->stage, Stage::Settle);
  EXPECT_FALSE(holds_slot({.is_read = true, .ready = 1, .wanted = 1}, t0 + 21min));
  EXPECT_FALSE(world.node.record);
}

TEST(SettlingHolds, AreOnlyForTheNodesThatWouldGoNext) {
  std::deque<Node> nodes = {{.name = "a"}, {.name = "b"}, {.name = "c"}, {.name = "d", .labels = {{"pool", "x"}}}};
  ClusterView fleet{.settling = {{.node_name = "gone", .settling = {.workloads = {{}}, .since = t0}}}};
  for (Node& node : nodes) {
    node.readiness = Readiness::Ready;
    fleet.nodes.push_back({.node = &node, .state = {.phase = DrainState::Phase::Waiting}});
  }
  const Admissions admissions = admit(fleet, {.max_in_group = {.amount = 2}, .group_labels = {"pool"}});
  EXPECT_EQ(admissions.drains, (Names{"a", "d"}));
  EXPECT_EQ(admissions.held_drains.at("b").settling_drain->node_name, "gone");
  EXPECT_EQ(admissions.held_drains.at("c").reason, HoldReason::GroupLimit);
}

TEST(Needs, AreAddedUpAsTheSchedulerDoes) {
  const json::value pod = parse_json(R"({"spec": {
    "initContainers": [{"resources": {"requests": {"cpu": "1"}}, "restartPolicy": "Always"},
                       {"resources": {"requests": {"cpu": "1500m", "memory": "1Ki"}}}],
    "containers": [{"resources": {"requests": {"cpu": "100u", "memory": "2e3", "a/b": "1k", "c/d": "0"}}}],
    "overhead": {"memory": "1Mi"}}})")
                              .value();
  EXPECT_EQ(store::decode_needs(JsonView(pod)).requests,
            (Resources{{"a/b", 1000}, {"cpu", 2500}, {"memory", 1050576}}));
}

TEST(Fit, CannotJudgeAPodThatWouldHaveToPreempt) {
  const std::vector<Host> hosts = {{{.name = "n", .readiness = Readiness::Ready}, {{"pods", 1}}}};
  const Pod sitting{.node_name = "n"};
  const Pod coming;
  const std::deque<PodNeeds> needs = {{}, {.priority = 1}, {.priority = 1, .may_preempt = false}};
  const NamespaceLabels namespaces;
  Scheduler scheduler(hosts, {{&sitting, &needs.at(0)}}, namespaces);
  EXPECT_EQ(scheduler.find_place({&coming, &needs.at(0)}).why, "1 node: 1 short of pods");
  EXPECT_EQ(scheduler.find_place({&coming, &needs.at(1)}).kind, Placement::Kind::Unjudged);
  EXPECT_EQ(scheduler.find_place({&coming, &needs.at(2)}).kind, Placement::Kind::NoRoom);
}

}  // namespace
}  // namespace lifeboat

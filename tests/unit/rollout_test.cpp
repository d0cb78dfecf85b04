#include "core/pods/rollout.hpp"

#include <gtest/gtest.h>

#include "core/admission/admission.hpp"
#include "core/admission/order.hpp"
#include "core/pods/workload_history.hpp"
#include "store/objects.hpp"
#include "store/workloads.hpp"
#include "world.hpp"

namespace lifeboat {
namespace {

// A StatefulSet with three Ready pods on the node that is drained.
struct Rollouts : testing::Test {
  Rollouts() {
    world.budgets.emplace();
    for (const char* name : {"a", "b", "c"}) {
      Pod& pod = world.pod(name);
      pod.owner_api_version = id.api_version;
      pod.owner_kind = id.kind;
      pod.owner_name = id.name;
      pod.node_name = "n";
    }
  }

  Plan step(Time now) {
    view.owner = &owner;
    view.replicas = world.workload().pods;
    std::ranges::for_each(elsewhere, [&](const Pod& each) { view.replicas.push_back(&each); });
    around.workloads[id] = view;
    Plan made;
    // The first plan has the count stored.
    for (int round = 0; round < 2; ++round) {
      made = plan({.node = world.node,
                   .progress = world.node.progress(),
                   .workload = world.workload(),
                   .attached_volumes = Names{},
                   .surroundings = around},
                  world.policy, now);
      world.node = made.node;
    }
    return made;
  }

  // The first pod has gone, and this is its replacement.
  Pod& begin() {
    world.notice(NoticeKind::Manual);
    EXPECT_EQ(step(t0).pods.steps.size(), 1);
    world.pods.pop_front();
    return elsewhere.emplace_back(Pod{.name = "new", .uid = "new", .node_name = "m", .created = t0});
  }

  World world;
  WorkloadId id{"ns", "apps/v1", "StatefulSet", "db"};
  Workload owner{.replicas = 3, .max_unavailable = 1};
  WorkloadView view{.known = WorkloadDetail::Replicas};
  std::deque<Pod> elsewhere;
  Surroundings around{.has_autoscaler = false};
};

TEST_F(Rollouts, TheNextPodGoesOnceTheLastOnesReplacementIsAvailable) {
  owner.min_ready = 20s;
  Pod& replacement = begin();
  EXPECT_EQ(step(t0 + 1s).pods.blockers.at(0).reason, BlockReason::Rollout);
  replacement.ready = true;
  replacement.ready_since = t0 + 5s;
  EXPECT_TRUE(step(t0 + 24s).pods.steps.empty());
  EXPECT_EQ(step(t0 + 25s).pods.steps.size(), 1);
}

TEST_F(Rollouts, AFirstLookThatFindsOnlyReplacementsDoesNotSayThatAllWasWell) {
  const auto look_at = [&](std::vector<Pod> pods) {
    owner.replicas = std::ssize(pods);
    around.workloads[id] = {.known = WorkloadDetail::Replicas,
                            .owner = &owner,
                            .replicas = collect(pods, [](const Pod& each) { return &each; })};
    WorkloadHistories histories = {
        {.id = id, .pods = *owner.replicas, .ready_pods = *owner.replicas, .moved = *owner.replicas}};
    RequeueClock clock(t0 + 20s);
    observe_workloads(histories, around, world.node, {.started = t0}, clock);
    return histories.front();
  };
  const auto made = [](Duration created, Duration ready) {
    return Pod{.node_name = "m", .ready_since = t0 + ready, .created = t0 + created, .ready = true};
  };
  EXPECT_EQ(look_at({made(2s, 6s)}).outage_ended, t0 + 6s);
  EXPECT_EQ(look_at({made(1s, 6s), made(3s, 9s)}).outage_began, t0 + 3s);
  EXPECT_TRUE(look_at({made(1s, 3s), made(5s, 9s)}).is_unobserved());
}

TEST_F(Rollouts, AnOutageIsSeenWhileTheWatchOfTheNodesPodsIsBehind) {
  owner.replicas = 1;
  around.workloads[id] = {.known = WorkloadDetail::Replicas, .owner = &owner};
  WorkloadHistories histories = {{.id = id, .pods = 1, .ready_pods = 1, .moved = 0}};
  RequeueClock clock(t0 + 1s);
  observe_workloads(histories, around, world.node, {.started = t0}, clock);
  EXPECT_EQ(histories.front().outage_began, t0 + 1s);
  EXPECT_EQ(histories.front().fewest_ready, 0);
}

TEST_F(Rollouts, APendingPodCountsAsTheLossOfADrainWhoseNodeIsGone) {
  world.notice(NoticeKind::Manual);
  owner.replicas = 4;
  elsewhere.push_back({.uid = "new", .node_name = "m", .created = t0 - 1min, .pending = true});
  EXPECT_EQ(step(t0).pods.blockers.at(0).reason, BlockReason::Rollout);
  EXPECT_EQ(step(t0 + 9min).pods.steps.size(), 1);
}

TEST_F(Rollouts, ItStillCountsOnceItRunsAndIsNotReadyYet) {
  world.notice(NoticeKind::Manual);
  owner.replicas = 4;
  elsewhere.push_back({.uid = "new", .node_name = "m", .created = t0 - 1s});
  view.were_pending = {"new"};
  EXPECT_EQ(step(t0).pods.blockers.at(0).reason, BlockReason::Rollout);
}

TEST_F(Rollouts, APodThatHasLongFoundNoNodeHoldsNothingUpAndIsWarnedOf) {
  world.notice(NoticeKind::Manual);
  owner.replicas = 4;
  elsewhere.push_back({.name = "stuck", .uid = "stuck", .created = t0 - 11min, .pending = true});
  const Plan plan = step(t0);
  EXPECT_EQ(plan.pods.steps.size(), 1);
  EXPECT_EQ(plan.pods.past_rollout.at(id), "pod stuck has found no node for over 10m");
}

TEST_F(Rollouts, AnEvictionThatNoWatchShowsYetCounts) {
  world.notice(NoticeKind::Manual);
  owner.replicas = 4;
  elsewhere.push_back({.uid = "other", .node_name = "m", .created = t0 - 1h, .ready = true});
  view.evicting = {"other"};
  EXPECT_TRUE(step(t0).pods.steps.empty());
}

TEST_F(Rollouts, APodThatWasDownBeforeIsNoLossUnlessAnotherDrainTookIt) {
  world.notice(NoticeKind::Manual);
  owner.replicas = 4;
  elsewhere.push_back({.uid = "down", .node_name = "m", .created = t0 - 10s});
  EXPECT_EQ(step(t0).pods.steps.size(), 1);
  view.ready_before = 4;
  EXPECT_TRUE(step(t0).pods.steps.empty());
}

TEST_F(Rollouts, ItGivesWayAtOnceIfNoNodeWillTakeTheReplacement) {
  begin().unschedulable = Unschedulable::LacksRoom;
  for (const auto autoscaler : {std::optional<bool>(), std::optional(true)}) {
    around.has_autoscaler = autoscaler;
    EXPECT_TRUE(step(t0 + 1s).pods.steps.empty());
  }
  around.has_autoscaler = false;
  view.awaits_node = true;
  EXPECT_TRUE(step(t0 + 1s).pods.steps.empty());
  view.awaits_node = false;
  const Plan made = step(t0 + 1s);
  EXPECT_FALSE(made.pods.steps.empty());
  EXPECT_TRUE(made.pods.past_rollout.contains(id));
  EXPECT_NE(world.node.record->history.workloads.at(0).gave_way, "");
}

TEST_F(Rollouts, ItGivesWayAfterItsTimeoutAndAtTheLastSafeMoment) {
  begin();
  const Node undated = world.node;
  EXPECT_TRUE(step(t0 + 10min - 1s).pods.steps.empty());
  EXPECT_EQ(step(t0 + 10min).pods.steps.size(), 2);
  world.node = undated;
  world.notice(NoticeKind::Manual, t0 + 5min);
  EXPECT_TRUE(step(t0 + 264s).pods.steps.empty());
  EXPECT_TRUE(step(t0 + 265s).pods.past_rollout.contains(id));
}

TEST_F(Rollouts, NeitherASpotNoticeNorABudgetNorAGangKeepsToIt) {
  const World untouched = world;
  world.notice(NoticeKind::SpotInterruption, t0 + 2min);
  EXPECT_EQ(step(t0).pods.steps.size(), 3);
  world = untouched;
  world.notice(NoticeKind::Manual);
  world.budgets->push_back({.name = "all", .selector = {{}}, .disruptions_allowed = 3});
  EXPECT_EQ(step(t0).pods.steps.size(), 3);
  world.budgets->clear();
  std::ranges::for_each(world.pods, [](Pod& each) { each.gang = "lifeboat.sh/gang=g"; });
  EXPECT_EQ(step(t0).pods.steps.size(), 3);
}

TEST_F(Rollouts, AProcessLetsAnotherThatDrainsTheSameWorkloadGoFirst) {
  world.notice(NoticeKind::Manual);
  owner.replicas = 4;
  elsewhere.push_back({.uid = "other", .node_name = "m", .created = t0 - 1h, .ready = true});
  around.nodes_of_others = {"m"};
  EXPECT_TRUE(step(t0).pods.steps.empty());
  EXPECT_TRUE(step(t0 + 3s).pods.steps.empty());
  EXPECT_EQ(step(t0 + 4s).pods.steps.size(), 1);
}

TEST_F(Rollouts, AnOutageIsRecordedWithItsLength) {
  world.notice(NoticeKind::SpotInterruption, t0 + 2min);
  step(t0);
  world.pods.clear();
  EXPECT_TRUE(step(t0 + 1s).node.record->history.hurt.at("ns/a").has(Harm::Outage));
  elsewhere.push_back({.uid = "new", .node_name = "m", .created = t0 + 1s, .ready = true});
  const WorkloadHistory history = step(t0 + 13s).node.record->history.workloads.at(0);
  EXPECT_EQ(std::tuple(history.ready_before, history.fewest_ready, history.moved), std::tuple(3, 0, 3));
  EXPECT_EQ(history.outage_ended, *history.outage_began + 12s);
}

TEST_F(Rollouts, AnOutageBetweenTwoPlansIsRecorded) {
  world.notice(NoticeKind::SpotInterruption, t0 + 2min);
  step(t0);
  world.pods.clear();
  elsewhere.push_back({.uid = "new", .node_name = "m", .created = t0 + 1s, .ready = true});
  view.last_downtime = {.node_name = "m", .began = t0 + 1s, .ended = t0 + 3s};
  EXPECT_TRUE(step(t0 + 5s).node.record->history.hurt.empty());

  view.last_downtime->node_name = world.node.name;
  const WorkloadHistory history = step(t0 + 6s).node.record->history.workloads.at(0);
  EXPECT_EQ(std::tuple(history.fewest_ready, history.outage_began, history.outage_ended),
            std::tuple(0, t0 + 1s, t0 + 3s));
}

TEST_F(Rollouts, OptionalWorkIsDroppedOnlyWhereTheBacklogWouldNotFit) {
  world.notice(NoticeKind::SpotInterruption, t0 + 2min);
  around.backlog = 1000;
  EXPECT_EQ(step(t0).window.time_for_backlog, 8s);
  EXPECT_FALSE(step(t0).watched.empty());
  around.backlog = 10'000;
  EXPECT_TRUE(step(t0).window.drops_optional_work);
  EXPECT_TRUE(step(t0).watched.empty());
}

TEST(UpdateStrategies, SayHowManyPodsMayBeDown) {
  const auto limit = [](const char* kind, const std::string& spec) {
    const json::value object = parse_json(R"({"spec":{"replicas":10,)" + spec + "}}").value();
    return store::find_workload_kind({.api_version = "apps/v1", .kind = kind})
        ->decode(JsonView(object))
        .max_unavailable;
  };
  EXPECT_EQ(limit("Deployment", R"("strategy":{})"), 2);
  EXPECT_EQ(limit("Deployment", R"("strategy":{"rollingUpdate":{"maxUnavailable":"50%"}})"), 5);
  EXPECT_EQ(limit("Deployment", R"("strategy":{"rollingUpdate":{"maxUnavailable":0}})"), 1);
  EXPECT_EQ(limit("Deployment", R"("strategy":{"type":"Recreate"})"), std::nullopt);
  EXPECT_EQ(limit("StatefulSet", R"("updateStrategy":{"type":"OnDelete"})"), 1);
  EXPECT_EQ(limit("StatefulSet", R"("updateStrategy":{"rollingUpdate":{"maxUnavailable":3}})"), 3);
}

TEST(Gangs, AreKnownByALabelAnAnnotationOrAField) {
  const auto gang = [](const std::string& text) { return store::decode_pod(JsonView(parse_json(text).value())).gang; };
  EXPECT_EQ(gang(R"({"metadata":{"labels":{"jobset.sigs.k8s.io/jobset-name":"a"}}})"),
            "jobset.sigs.k8s.io/jobset-name=a");
  EXPECT_EQ(gang(R"({"metadata":{"annotations":{"scheduling.k8s.io/group-name":"a"}}})"), "group=a");
  EXPECT_EQ(gang(R"({"spec":{"schedulingGroup":{"podGroupName":"a"}}})"), "group=a");
  EXPECT_EQ(gang(R"({"metadata":{"annotations":{"scheduling.k8s.io/group-name":"a"},
                    "ownerReferences":[{"kind":"ReplicaSet","controller":true}]}})"),
            "");
}

struct Order : testing::Test {
  void put(const std::string& node, const std::string& owner, const std::string& gang = "",
           const std::string& wish = "") {
    pods.push_back({.namespace_name = "ns",
                    .annotations = {{"lifeboat.sh/drain", wish}},
                    .node_name = node,
                    .owner_kind = "StatefulSet",
                    .owner_name = owner,
                    .gang = gang,
                    .ready = true});
  }

  // Of the nodes a to d, which all wait but `busy`.
  Names admitted(std::size_t limit, const std::string& busy = "") {
    ProfileBuilder builder({"a", "b", "c", "d"}, {});
    std::ranges::for_each(pods, [&](const Pod& each) { builder.add(each, {}); });
    const NodeProfiles profiles = std::move(builder).finish();
    std::deque<Node> nodes;
    ClusterView cluster;
    for (const auto& [name, profile] : profiles) {
      cluster.nodes.push_back(
          {.node = &nodes.emplace_back(Node{.name = name, .readiness = Readiness::Ready}),
           .state = {.phase = name == busy ? DrainState::Phase::Draining : DrainState::Phase::Waiting},
           .profile = &profile});
    }
    return admit(cluster, {.max_in_group = {.amount = limit}}).drains;
  }

  std::vector<Pod> pods;
};

TEST_F(Order, EmptyNodesGoFirstAndThoseThatWaitLast) {
  put("a", "one", "", "wait");
  put("b", "two");
  put("d", "three");
  EXPECT_EQ(admitted(4), (Names{"c", "b", "d", "a"}));
}

TEST_F(Order, NodesThatShareASmallWorkloadGoApartButLeaveNoSlotUnused) {
  put("a", "one");
  put("b", "one");
  put("c", "two");
  put("d", "two");
  EXPECT_EQ(admitted(2), (Names{"a", "c"}));
  EXPECT_EQ(admitted(4).size(), 4);
}

TEST_F(Order, AGangsNodesWaitForEachOthersSlotsUnlessTheyCouldNeverFit) {
  put("a", "one", "k=x");
  put("b", "two");
  put("c", "three", "k=x");
  put("d", "four");
  EXPECT_EQ(admitted(2), (Names{"a", "c"}));
  EXPECT_EQ(admitted(2, "d"), Names{});
  EXPECT_EQ(admitted(1), Names{"a"});
  EXPECT_EQ(admitted(2, "c"), Names{"a"});
}

}  // namespace
}  // namespace lifeboat

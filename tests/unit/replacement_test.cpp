#include <gtest/gtest.h>

#include "cli/text_layout.hpp"
#include "core/forecast/risks.hpp"
#include "store/workloads.hpp"
#include "world.hpp"

namespace lifeboat {
namespace {

using Move = Replacement::Move;

Pod replica(const std::string& name, const std::string& node, const std::string& deployment = "web") {
  return {.namespace_name = "ns",
          .name = name,
          .uid = name,
          .labels = {{"app", "web"}, {hash_label, "abc"}},
          .node_name = node,
          .owner_kind = "ReplicaSet",
          .owner_name = deployment + "-abc",
          .created = t0 - 1h,
          .ready = true};
}

Pod detached(const std::string& name, std::int64_t ready_to_keep, Time since = t0) {
  Pod pod = replica(name, "n");
  pod.labels.remove(hash_label);
  pod.detachment = Detachment{.hash = "abc", .replica_set = "web-abc", .since = since, .ready_to_keep = ready_to_keep};
  return pod;
}

Replacement judge(const std::vector<Pod>& pods, std::size_t which, std::int64_t replicas, Time now = t0 + 10s) {
  const Workload deployment{.name = "web", .replicas = replicas};
  WorkloadView view{.known = WorkloadDetail::Dependencies, .owner = &deployment};
  for (const Pod& pod : pods) {
    if (workload_id_of(pod) == workload_id_of(pods.at(which))) {
      view.replicas.push_back(&pod);
    }
  }
  RequeueClock clock(now);
  return judge_replacement({.pod = pods.at(which), .annotated = true, .view = view, .surroundings = {}},
                           {.started = t0}, clock);
}

TEST(ReplaceFirst, OneReplacementFreesOnlyTheEarliestOfTwoPods) {
  const std::vector pods = {detached("b", 2), detached("a", 2, t0 + 1s), replica("new", "m")};
  EXPECT_EQ(judge(pods, 0, 2).move, Move::Evict);
  EXPECT_EQ(judge(pods, 1, 2).move, Move::Wait);
  EXPECT_EQ(judge(pods, 1, 1).move, Move::Evict);
}

TEST(ReplaceFirst, UnderANearDeadlineASlowReadIsWaitedForLongerThanOneThatFails) {
  const Pod pod = replica("a", "n");
  const auto move_at = [&](Duration time, const std::string& read_error) {
    RequeueClock clock(t0 + time);
    return judge_replacement({.pod = pod, .view = {.read_error = read_error}, .surroundings = {}},
                             {.started = t0, .soonest_end = t0 + 2min, .evictions_from = t0, .replace_first = true},
                             clock)
        .move;
  };
  EXPECT_EQ(move_at(9s, "HTTP 500"), Move::Wait);
  EXPECT_EQ(move_at(10s, "HTTP 500"), Move::Evict);
  EXPECT_EQ(move_at(42s, ""), Move::Wait);
  EXPECT_EQ(move_at(43s, ""), Move::Evict);
}

TEST(ReplaceFirst, ADeploymentThatWasAlreadyShortIsNotWaitedForInFull) {
  std::vector pods = {replica("a", "n"), replica("b", "m"), replica("crashing", "m")};
  pods[2].ready = false;
  EXPECT_EQ(judge(pods, 0, 3).ready_to_keep, 2);
  pods = {replica("b", "n"), detached("a", 2), replica("new", "m")};
  EXPECT_EQ(judge(pods, 0, 3).ready_to_keep, 2);
}

TEST(ReplaceFirst, NoCanaryNoPodOnTheSameNodeAndNoPodThatHasOnlyJustTurnedReadyIsAReplacement) {
  std::vector pods = {detached("a", 1), replica("canary", "m", "web-canary"), replica("back", "n"),
                      replica("new", "m")};
  pods[2].created = t0 + 1s;
  pods[3].ready_since = t0 + 9s;
  EXPECT_EQ(judge(pods, 0, 1).why, "its replacement has come to the same node");
  EXPECT_EQ(judge(pods, 0, 1, t0 + 11s).move, Move::Evict);
  EXPECT_EQ(judge(pods, 2, 1).move, Move::Evict);
  pods[2].ready = false;
  pods[2].node_name = "m";
  EXPECT_EQ(judge(pods, 0, 1).move, Move::Wait);
}

TEST(ReplaceFirst, APodIsGivenUpOnOnceInEachDrain) {
  std::vector pods = {detached("a", 1)};
  EXPECT_EQ(judge(pods, 0, 1, t0 + 5min - 1ms).move, Move::Wait);
  EXPECT_EQ(judge(pods, 0, 1, t0 + 5min).move, Move::Reattach);
  pods[0].labels.add(hash_label, "abc");
  EXPECT_EQ(judge(pods, 0, 1).move, Move::Evict);
  pods[0].detachment->since = t0 - 1h;
  EXPECT_EQ(judge(pods, 0, 1).move, Move::Detach);
}

TEST(ReplaceFirst, APodThatWasGivenBackServesItsDeploymentBeforeItsReplicaSetHasAdoptedIt) {
  Pod pod = detached("a", 1);
  pod.owner_kind = pod.owner_name = "";
  pod.labels.add(hash_label, "abc");
  EXPECT_EQ(workload_id_of(pod), (WorkloadId{"ns", "apps/v1", "Deployment", "web"}));
}

TEST(ReplaceFirst, AReplacementThatCannotComeIsNotWaitedFor) {
  std::vector pods = {detached("a", 1), replica("new", "")};
  pods[1].ready = false;
  EXPECT_EQ(judge(pods, 0, 1).move, Move::Wait);
  pods[1].unschedulable = Unschedulable::LacksRoom;
  EXPECT_EQ(judge(pods, 0, 1).move, Move::Wait);
  pods[1].unschedulable = Unschedulable::ByAntiAffinity;
  EXPECT_EQ(judge(pods, 0, 1).move, Move::Reattach);
}

// Deployments web and cart, whose Ready pods are all on the nodes n and m, which are being drained. db has a budget.
struct ScarceRoom : testing::Test {
  ScarceRoom() {
    world.notice(NoticeKind::Manual);
    world.pods = {replica("cart-1", "n", "cart"), replica("web-1", "n"), replica("web-2", "n")};
    Pod& db = world.pod("db");
    db.owner_kind = "StatefulSet";
    db.labels = {{"app", "db"}};
    world.budgets = {{.name = "db", .selector = {{{.key = "app", .values = {"db"}}}}, .disruptions_allowed = 1}};
  }

  Names steps(Time now) {
    Surroundings around{.is_draining = [](const std::string& name) { return name == "n" || name == "m"; }};
    for (const auto* pods : {&world.pods, &elsewhere}) {
      for (const Pod& pod : *pods) {
        WorkloadView& view = around.workloads[*workload_id_of(pod)];
        view.known = WorkloadDetail::Dependencies;
        view.owner = &owner;
        view.replicas.push_back(&pod);
      }
    }
    world.node.unschedulable = true;
    const Plan made =
        plan({.node = world.node, .progress = {.started = t0}, .workload = world.workload(), .surroundings = around},
             world.policy, now);
    return collect(made.pods.steps, [](const PodStep& step) { return step.pod->name; });
  }

  Pod& detach(std::size_t index) {
    Pod& pod = world.pods.at(index);
    Pod& replacement = elsewhere.emplace_back(replica(pod.name + "-new", "", deployment_name_of(pod)));
    replacement.created = t0;
    replacement.pending = true;
    replacement.ready = false;
    pod.detachment = Detachment{.hash = "abc", .replica_set = pod.owner_name, .since = t0, .ready_to_keep = 2};
    pod.labels.remove(hash_label);
    return replacement;
  }

  World world;
  Workload owner{.replicas = 2};
  std::deque<Pod> elsewhere;
};

TEST_F(ScarceRoom, TheOtherPodsWaitUntilTheSchedulerHasSeenOneReplacementOfEachDeployment) {
  EXPECT_EQ(steps(t0), (Names{"cart-1", "web-1"}));
  Pod& of_cart = detach(0);
  Pod& of_web = detach(1);
  of_web.node_name = "spare";
  EXPECT_EQ(steps(t0 + 1s), Names{});
  of_cart.unschedulable = Unschedulable::LacksRoom;
  EXPECT_EQ(steps(t0 + 1s), (Names{"web-2", "db"}));
}

TEST_F(ScarceRoom, ASchedulerThatSaysNothingHoldsThemForFiveSeconds) {
  detach(0);
  detach(1);
  EXPECT_EQ(steps(t0 + 5s - 1ms), Names{});
  EXPECT_EQ(steps(t0 + 5s), (Names{"web-2", "db"}));
}

TEST_F(ScarceRoom, OfTwoNodesOnlyOneDetachesADeploymentsFirstPod) {
  elsewhere.push_back(replica("web-3", "m"));
  EXPECT_EQ(steps(t0), Names{"cart-1"});
}

TEST_F(ScarceRoom, AFirstReplacementThatIsReadyAtOnceDoesNotCostTheSecondPodItsOwn) {
  world.pods.pop_front();
  Pod& replacement = detach(0);
  replacement.node_name = "spare";
  replacement.ready = true;
  replacement.ready_since = t0;
  owner.max_unavailable = 0;
  EXPECT_EQ(steps(t0 + 1s), (Names{"web-2", "db"}));
}

TEST(ReplaceFirst, SelectorsBecomeQueries) {
  using enum Requirement::Operator;
  EXPECT_EQ(store::encode_selector({{"a", In, {"1", "2"}}, {"b", NotIn, {"3"}}, {"c", Exists}, {"d", DoesNotExist}}),
            "a in (1,2),b notin (3),c,!d");
}

Forecast forecast_of(const World& world, ClusterSnapshot& cluster, std::optional<Duration> notice) {
  cluster.hosts = {{.node = {.name = "spare", .readiness = Readiness::Ready}, .allocatable = {{"pods", 110}}}};
  return forecast({.nodes = {world.node}, .drain = {.time_allowed = notice}, .policy = world.policy}, cluster, t0)
      .nodes.at(0);
}

TEST(Forecasts, ABudgetWithRoomForOneStaggersReplicasUntilTimeRunsOut) {
  const World world;
  ClusterSnapshot cluster;
  for (const char* name : {"a", "b", "c"}) {
    Pod pod = replica(name, "n");
    pod.ready_since = pod.created + 50s;
    cluster.add(pod);
  }
  cluster.space("ns").budgets.push_back({.name = "web",
                                         .selector = {{}},
                                         .disruptions_allowed = 1,
                                         .current_healthy = 3,
                                         .desired_healthy = 2,
                                         .expected_pods = 3});
  const auto times = [&](std::optional<Duration> notice) {
    const Forecast made = forecast_of(world, cluster, notice);
    Names reported;
    for (const PodForecast& fate : made.pods) {
      reported.push_back(format_duration(fate.stopped_after.value()));
    }
    std::ranges::transform(find_risks({made}, cluster, false), std::back_inserter(reported), &Risk::kind);
    return reported;
  };
  EXPECT_EQ(times(std::nullopt), (Names{"0s", "50s", "1m40s"}));
  EXPECT_EQ(times(2min), (Names{"0s", "50s", "1m25s", "BudgetExhausted"}));
}

TEST(Forecasts, ABlockedPodIsDeletedHoweverFarOffTheDeadlineIsAndNeverWithoutOne) {
  const World world;
  ClusterSnapshot cluster;
  cluster.add(replica("a", "n"));
  cluster.space("ns").budgets.push_back(
      {.name = "web", .selector = {{}}, .current_healthy = 1, .desired_healthy = 1, .expected_pods = 1});
  EXPECT_EQ(forecast_of(world, cluster, 24h * 30).pods.at(0).stopped_after, 24h * 30 - 35s);
  const Forecast endless = forecast_of(world, cluster, std::nullopt);
  EXPECT_EQ(endless.pods.at(0).end, PodForecast::End::Stuck);
  EXPECT_FALSE(endless.drained_after);
}

TEST(Layout, WrapsOnlyForATerminalAndBlanksControlCharacters) {
  const cli::Line line = cli::prose("one twö\x1b three sevenhundredandseventy", 1, cli::Style::Red);
  EXPECT_EQ(cli::lay_out(line, {}), Names{" one twö  three sevenhundredandseventy"});
  EXPECT_EQ(cli::lay_out(line, {.width = 12}),
            (Names{" one twö", "   three", "   sevenhund", "   redandsev", "   enty"}));
  EXPECT_EQ(cli::lay_out(cli::prose("x", 0, cli::Style::Red), {.colour = true}), Names{"\x1b[0;31mx\x1b[0m"});
}

}  // namespace
}  // namespace lifeboat

#include <gtest/gtest.h>

#include "controllers/maintenance/hold_while_queries.hpp"
#include "core/maintenance/node_plan.hpp"
#include "core/maintenance/pool_health.hpp"
#include "core/model/drain_state.hpp"
#include "core/notices/lifetime.hpp"
#include "providers/job/job_draft.hpp"
#include "store/annotations.hpp"
#include "store/custom_resources.hpp"
#include "store/spec_reader.hpp"

namespace lifeboat {
namespace {

Time at(std::string_view text) { return parse_rfc3339(text).value_or(Time{}); }

Result<StartWindow> window_of(std::string_view text) {
  const json::value document = parse_json(text).value_or(nullptr);
  return store::decode_window(JsonView(document));
}

// The next time after `from` that it opens and closes, found as the controller finds it: by sleeping until it is told.
std::string next_spell(std::string_view window, std::string_view from) {
  const std::vector<StartWindow> windows = {window_of(window).value()};
  std::vector<std::string> changes;
  for (Time now = at(from); changes.size() < 2;) {
    RequeueClock clock(now);
    if (window_state(windows, clock).is_open == changes.empty()) {
      changes.push_back(format_whole_seconds(now));
    }
    now = clock.next().value_or(now);
  }
  return changes[0] + " " + changes[1];
}

TEST(Windows, OneThatCrossesMidnightBelongsToTheDayOnWhichItOpens) {
  constexpr std::string_view tuesday = R"({"days":["Tue"],"start":"22:00","end":"04:00","timeZone":"Europe/Berlin"})";
  EXPECT_EQ(next_spell(tuesday, "2027-01-05T01:00:00Z"), "2027-01-05T21:00:00Z 2027-01-06T03:00:00Z");
  EXPECT_EQ(next_spell(tuesday, "2027-01-06T03:00:00Z"), "2027-01-12T21:00:00Z 2027-01-13T03:00:00Z");
  EXPECT_EQ(next_spell(R"({"days":["Mon"],"timeZone":"Pacific/Kiritimati"})", "2027-01-02T00:00:00Z"),
            "2027-01-03T10:00:00Z 2027-01-04T10:00:00Z");
}

TEST(Windows, TheNightOfSpringIsShortAndThatOfAutumnLong) {
  constexpr std::string_view night = R"({"start":"22:00","end":"04:00","timeZone":"Europe/Berlin"})";
  EXPECT_EQ(next_spell(night, "2027-03-27T12:00:00Z"), "2027-03-27T21:00:00Z 2027-03-28T02:00:00Z");
  EXPECT_EQ(next_spell(night, "2027-10-30T12:00:00Z"), "2027-10-30T20:00:00Z 2027-10-31T03:00:00Z");
}

TEST(Windows, OneInTheSkippedHourDoesNotOpenAndOneInTheRepeatedHourOpensOnce) {
  constexpr std::string_view hour = R"({"days":["Sun"],"start":"02:10","end":"02:50","timeZone":"Europe/Berlin"})";
  EXPECT_EQ(next_spell(hour, "2027-03-27T12:00:00Z"), "2027-04-04T00:10:00Z 2027-04-04T00:50:00Z");
  EXPECT_EQ(next_spell(hour, "2027-10-30T12:00:00Z"), "2027-10-31T00:10:00Z 2027-10-31T00:50:00Z");
  EXPECT_EQ(next_spell(hour, "2027-10-31T00:55:00Z"), "2027-11-07T01:10:00Z 2027-11-07T01:50:00Z");
  EXPECT_EQ(next_spell(R"({"start":"02:30","end":"05:00","timeZone":"America/New_York"})", "2027-03-14T00:00:00Z"),
            "2027-03-14T07:00:00Z 2027-03-14T09:00:00Z");
}

TEST(Windows, AZoneIsANameAndNeverAPath) {
  for (const std::string zone : {"", "Berlin", "/etc/localtime", "../../../etc/passwd", "localtime", "Europe"}) {
    const auto window = window_of(R"({"timeZone":")" + zone + R"("})");
    EXPECT_TRUE(!window && window.error().message.starts_with("timeZone")) << zone;
  }
}

TEST(HoldWhileQueries, OnlyAWholeAnswerWithNoSeriesLetsANodeStart) {
  const auto holds = [](const std::string& body) {
    return maintenance::objection_in(net::Response{.status = 200, .body = body}).has_value();
  };
  EXPECT_FALSE(holds(R"({"status":"success","data":{"resultType":"vector","result":[]}})"));
  EXPECT_FALSE(holds(R"({"status":"success","data":{"resultType":"scalar","result":[1,"0"]}})"));
  EXPECT_TRUE(holds(R"({"status":"success","data":{"resultType":"scalar","result":[1,"NaN"]}})"));
  EXPECT_TRUE(holds(R"({"status":"success","warnings":["store down"],"data":{"resultType":"vector","result":[]}})"));
  EXPECT_TRUE(holds(R"({"status":"success","data":{"resultType":"vector"}})"));
  EXPECT_TRUE(holds("<html>Sign in</html>"));
}

Operation decode_operation(const std::string& stored) {
  Node node;
  store::decode_annotations(JsonView(json::value(json::object{{"maintenance.lifeboat.sh/1", stored}})), node);
  return node.operations.at(0);
}

struct NodeInMaintenance : testing::Test {
  NodeInMaintenance() {
    node.readiness = Readiness::Ready;
    node.boot_id = "old";
    operation = begin_operation(maintenance, node, 1, start);
    apply_change(node, change_to(operation), start);
    node.notices.front().action = Action::Drain;
  }

  // Whether the step is to be taken. The operation goes through its stored form, as it would to another leader.
  bool orders(Duration elapsed, std::optional<Time> maybe_asked = std::nullopt) {
    RequeueClock clock(start + elapsed);
    const MaintenanceNodePlan plan =
        plan_maintenance_node(operation,
                              {.node = node,
                               .maintenance = &maintenance,
                               .hold = hold,
                               .drain = drain,
                               .status = {.is_repeatable = false,
                                          .maybe_requested = maybe_asked,
                                          .pods = pods,
                                          .responsible_since = maybe_asked.value_or(start)}},
                              clock);
    operation = decode_operation(store::encode(plan.change.operation.value()));
    return plan.step_to_take != nullptr;
  }

  std::optional<Hold> hold;
  std::vector<const Pod*> pods;
  Time start = at("2027-01-05T22:00:00Z");
  Maintenance maintenance{.name = "kernel", .uid = "1", .steps = {{.kind = StepKind::Reboot}}};
  Node node;
  Operation operation;
  DrainState drain{.phase = DrainState::Phase::Cleared};
};

TEST_F(NodeInMaintenance, APauseRestartsTheTimeForTheDrainAndANewLeaderDoesNot) {
  maintenance.give_up_drain_after = 100s;
  drain = {.phase = DrainState::Phase::Draining};
  orders(0s);
  drain.paused = DrainState::Paused::Maybe;
  orders(50s);
  EXPECT_EQ(operation.until, start + 100s);
  drain.paused = DrainState::Paused::Yes;
  orders(51s);
  drain.paused = DrainState::Paused::No;
  orders(60s);
  EXPECT_EQ(operation.until, start + 160s);
}

TEST_F(NodeInMaintenance, AnInstanceThatRebootsByItselfHasNotBeenReplaced) {
  maintenance.steps = {{.kind = StepKind::Replace}};
  node.provider_id = "aws:///us-east-1a/i-0123456789abcdef0";
  orders(0s);
  node.boot_id = "another";
  orders(1s, start + 1s);
  EXPECT_EQ(operation.phase, Operation::Phase::Stepping);
  EXPECT_FALSE(operation.step->is_taken);
}

TEST_F(NodeInMaintenance, AStepIsStoredBeforeItIsOrdered) {
  EXPECT_FALSE(orders(0s));
  EXPECT_EQ(operation.phase, Operation::Phase::Stepping);
  EXPECT_TRUE(orders(1s));
}

TEST_F(NodeInMaintenance, AdmissionIsAskedAgainAfterAStepIsStored) {
  orders(0s);
  hold = Hold{HoldReason::ControlPlane, "another is down"};
  EXPECT_FALSE(orders(1s));
  EXPECT_FALSE(orders(1h));
  hold.reset();
  EXPECT_TRUE(orders(2h));
}

TEST_F(NodeInMaintenance, ANodeThatRebootsByItselfDoesNotCountAsReplaced) {
  maintenance.steps = {{.kind = StepKind::Replace}};
  operation.steps_left = {"Replace"};
  orders(0s);
  node.boot_id = "new";
  EXPECT_TRUE(orders(1s));
}

TEST_F(NodeInMaintenance, ARebootThatMayHaveBeenAskedForIsRepeatedOnlyIfItDoesNotShow) {
  orders(0s);
  EXPECT_FALSE(orders(119s, start));
  EXPECT_TRUE(orders(120s, start));
  node.readiness = Readiness::NotReady;
  EXPECT_FALSE(orders(121s, start));
  node.readiness = Readiness::Ready;
  node.boot_id = "new";
  EXPECT_FALSE(orders(122s, start));
  EXPECT_EQ(operation.phase, Operation::Phase::Returning);
}

TEST_F(NodeInMaintenance, TheNoticeEndsOnceAPersonHasRemovedItsOperation) {
  RequeueClock clock(start);
  Notice notice = node.notices.front();
  end_if_over(notice, node, {}, clock);
  EXPECT_TRUE(notice.is_active());
  node.operations.clear();
  end_if_over(notice, node, {}, clock);
  EXPECT_FALSE(notice.is_active());
}

TEST_F(NodeInMaintenance, OneThatCannotBeReadHasFailedAndIsNeverDoneAgain) {
  for (const std::string stored : {"{", R"({"v":2,"phase":"Done"})", R"({"v":1,"phase":"Flashing"})"}) {
    node.operations = {decode_operation(stored)};
    EXPECT_EQ(node.operations.front().phase, Operation::Phase::Failed) << stored;
    RequeueClock clock(start);
    EXPECT_FALSE(maintenance.is_due(node, clock)) << stored;
  }
}

TEST_F(NodeInMaintenance, APodsStatusFromBeforeTheRebootIsBelievedOnlyOnceTheKubeletHasHadTimeToCorrectIt) {
  const Pod etcd{
      .namespace_name = "kube-system", .name = "etcd", .ready_since = start - 1h, .mirror = true, .ready = true};
  pods = {&etcd};
  orders(0s);
  node.boot_id = "new";
  orders(30s);
  orders(30s);
  orders(44s);
  EXPECT_EQ(operation.phase, Operation::Phase::Returning);
  orders(45s);
  EXPECT_EQ(operation.phase, Operation::Phase::Settling);
}

TEST_F(NodeInMaintenance, AStandingOneTriesASkippedNodeAgainAfterAnHourOrInTheNextWindow) {
  maintenance.when = {{"RebootRequired", "True"}};
  node.health = {{.type = "RebootRequired", .status = "True", .since = start}};
  operation.cause = start;
  node.operations = {as_done(operation, start)};
  const auto is_due = [&](Duration elapsed) {
    RequeueClock clock(start + elapsed);
    return maintenance.is_due(node, clock);
  };
  EXPECT_FALSE(is_due(2h));
  node.operations.front().is_skipped = true;
  EXPECT_FALSE(is_due(59min));
  EXPECT_TRUE(is_due(1h));
  maintenance.windows = {window_of(R"({"start":"22:10","end":"22:40"})").value()};
  EXPECT_TRUE(is_due(10min));
}

TEST(Maintenances, TheMachinesThatTheLastReleaseReplacedStillCountAndTheLastIsStillAwaited) {
  const json::value stored =
      parse_json(R"({"spec":{"steps":["Replace"]},"status":{"phase":"Running","nodes":5,"done":3,"poolSize":5}})")
          .value();
  const NodeRecords records = store::decode_maintenance(JsonView(stored)).records;
  EXPECT_EQ(records.done.size(), 2);
  ASSERT_EQ(records.open.size(), 1);
  EXPECT_TRUE(records.open.front().is_replaced());
}

TEST(Maintenances, ReplicasOfTheControllerAreCrowdedOnlyIfAllShareANode) {
  EXPECT_EQ(describe_crowded_replicas({"a"}) + describe_crowded_replicas({"a", "a", "b"}), "");
  EXPECT_TRUE(describe_crowded_replicas({"a", "a"}).contains("node a"));
}

TEST(PodSecurity, AWarningIsARefusalOnlyAtTheLevelThatIsEnforced) {
  using providers::is_refused_by_pod_security;
  constexpr std::string_view as_root = R"(would violate PodSecurity "restricted:latest": runAsNonRoot != true)";
  constexpr std::string_view on_host =
      R"(would violate PodSecurity "restricted:latest": host namespaces (hostPID=true))";
  EXPECT_TRUE(is_refused_by_pod_security(as_root, "restricted", ""));
  EXPECT_FALSE(is_refused_by_pod_security(as_root, "baseline", "restricted"));
  EXPECT_TRUE(is_refused_by_pod_security(on_host, "baseline", "restricted"));
  EXPECT_FALSE(is_refused_by_pod_security(on_host, "privileged", "restricted"));
  EXPECT_FALSE(is_refused_by_pod_security(on_host, "", "restricted"));
}

}  // namespace
}  // namespace lifeboat

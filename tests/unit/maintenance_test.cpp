#include <gtest/gtest.h>

#include "controllers/maintenance/hold_while_queries.hpp"
#include "core/maintenance/visit_plan.hpp"
#include "core/notices/lifetime.hpp"
#include "store/visit_format.hpp"
#include "store/windows.hpp"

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

struct Visits : testing::Test {
  Visits() {
    node.readiness = Readiness::Ready;
    node.boot_id = "old";
    visit = begin_visit(maintenance, node, "ours", start);
    apply_visit(node, maintenance.uid, visit, start);
    node.notices.front().action = Action::Drain;
  }

  // Whether the step is ordered. The visit goes through its stored form, as it would to another leader.
  bool orders(Duration elapsed, std::optional<Time> maybe_asked = std::nullopt) {
    RequeueClock clock(start + elapsed);
    const VisitDecision decision = plan_visit({.node = node,
                                               .visit = visit,
                                               .maintenance = &maintenance,
                                               .drain = drain,
                                               .owner_takes_step = true,
                                               .maybe_asked = maybe_asked,
                                               .responsible_since = maybe_asked.value_or(start)},
                                              clock);
    visit = store::decode_visit(maintenance.uid, store::encode_visit(decision.visit.value_or(Visit{})));
    return decision.order != nullptr;
  }

  Time start = at("2027-01-05T22:00:00Z");
  Maintenance maintenance{.name = "kernel", .uid = "1", .steps = {{.kind = StepKind::Reboot}}};
  Node node;
  Visit visit;
  DrainState drain{.phase = DrainState::Phase::Cleared};
};

TEST_F(Visits, APauseRestartsTheTimeForTheDrainAndANewLeaderDoesNot) {
  maintenance.give_up_drain_after = 100s;
  drain = {.phase = DrainState::Phase::Draining};
  orders(0s);
  drain.is_paused = true;
  drain.is_loading_constraints = true;
  orders(50s);
  EXPECT_EQ(visit.until, start + 100s);
  drain.is_loading_constraints = false;
  orders(51s);
  drain.is_paused = false;
  orders(60s);
  EXPECT_EQ(visit.until, start + 160s);
}

TEST_F(Visits, AStepIsStoredBeforeItIsOrdered) {
  EXPECT_FALSE(orders(0s));
  EXPECT_EQ(visit.phase, Visit::Phase::Stepping);
  EXPECT_TRUE(orders(1s));
}

TEST_F(Visits, ARebootThatMayHaveBeenAskedForIsRepeatedOnlyIfItDoesNotShow) {
  orders(0s);
  EXPECT_FALSE(orders(119s, start));
  EXPECT_TRUE(orders(120s, start));
  node.readiness = Readiness::NotReady;
  EXPECT_FALSE(orders(121s, start));
  node.readiness = Readiness::Ready;
  node.boot_id = "new";
  EXPECT_FALSE(orders(122s, start));
  EXPECT_EQ(visit.phase, Visit::Phase::Returning);
}

TEST_F(Visits, TheNoticeEndsOnceAPersonHasRemovedItsVisit) {
  RequeueClock clock(start);
  Notice notice = node.notices.front();
  end_if_over(notice, node, {}, clock);
  EXPECT_TRUE(notice.is_active());
  node.visits.clear();
  end_if_over(notice, node, {}, clock);
  EXPECT_FALSE(notice.is_active());
}

TEST_F(Visits, OneThatCannotBeReadHasFailedAndIsNeverDoneAgain) {
  for (const std::string stored : {"{", R"({"v":2,"phase":"Done"})", R"({"v":1,"phase":"Flashing"})"}) {
    node.visits = {store::decode_visit(maintenance.uid, stored)};
    EXPECT_EQ(node.visits.front().phase, Visit::Phase::Failed) << stored;
    EXPECT_FALSE(maintenance.is_due(node)) << stored;
  }
}

}  // namespace
}  // namespace lifeboat

#include <gtest/gtest.h>

#include "sources/aws/metadata_notices.hpp"
#include "store/annotations.hpp"
#include "store/eviction.hpp"
#include "world.hpp"

namespace lifeboat {
namespace {

Node node_with(const std::string& key, const std::string& text) {
  const json::value annotations = json::object{{key, text}};
  Node node;
  store::decode_annotations(JsonView(annotations), node);
  return node;
}

// Users have these two on their Nodes. Add to them, but never change them.
constexpr const char* notice_v1 =
    R"({"v":1,"kind":"ScheduledEvent","source":"aws-metadata/maintenance","id":"event-1","code":"system-reboot",)"
    R"("description":"work","seen":"2026-03-04T10:00:00.250Z","start":"2026-03-04T11:00:00Z",)"
    R"("deadline":"2026-03-04T11:00:00Z","windowEnd":"2026-03-04T13:00:00Z","expiry":"2026-03-05T10:00:00Z",)"
    R"("harmless":true,"listed":true,"bootID":"boot-1","action":"Drain","done":"2026-03-04T12:00:00Z",)"
    R"("doneReason":"Rebooted"})";
constexpr const char* record_v1 =
    R"({"v":1,"notices":["a"],"cordoned":true,"excludedFromLoadBalancers":true,)"
    R"("taints":[{"key":"lifeboat.sh/evacuating","effect":"NoSchedule"}],"drainStarted":"2026-03-04T10:00:00Z",)"
    R"("podsGone":"2026-03-04T10:01:00Z","drainFinished":"2026-03-04T10:02:00Z","deadlineMissed":true})";

TEST(StoredFormats, AVersion1NoticeIsReadAndWrittenWhole) {
  Notice notice = node_with("notice.lifeboat.sh/a", notice_v1).notices.at(0);
  EXPECT_EQ(notice.name, "a");
  EXPECT_EQ(notice.seen, t0 + 250ms);
  EXPECT_EQ(notice.window_end, t0 + 3h);
  EXPECT_EQ(notice.done, t0 + 2h);
  notice.stored.clear();
  EXPECT_EQ(store::encode(notice), notice_v1);
}

TEST(StoredFormats, AVersion1HookIsReadAndWrittenWhole) {
  const std::string stored =
      R"({"v":1,"kind":"ASGLifecycle","seen":"2026-03-04T10:00:01Z","issued":"2026-03-04T10:00:00Z","hookGroup":"g",)"
      R"("hookName":"n","hookToken":"t","hookTimeout":300,"hookLimit":30000,"hookHeartbeat":"2026-03-04T10:01:00Z",)"
      R"("hookOutcome":"Completed"})";
  Notice notice = node_with("notice.lifeboat.sh/a", stored).notices.at(0);
  EXPECT_EQ(notice.hook, (Hook{"g", "n", "t", 300s, 30000s, t0 + 1min, std::nullopt, "Completed"}));
  notice.stored.clear();
  EXPECT_EQ(store::encode(notice), stored);
}

TEST(StoredFormats, AVersion1RepairIsReadAndWrittenWhole) {
  const std::string stored =
      R"({"v":1,"policy":"gpu","condition":"Ready=False","started":"2026-03-04T10:00:00Z",)"
      R"("healthySince":"2026-03-04T10:20:00Z","stepsUsed":1,"step":"Reboot","stepBegan":"2026-03-04T10:15:00Z",)"
      R"("stepTaken":true,"bootID":"b"})";
  Operation repair = node_with("lifeboat.sh/repair", stored).operations.at(0);
  repair.stored.clear();
  EXPECT_EQ(repair, (Operation{.spec_name = "gpu",
                               .phase = Operation::Phase::Stepping,
                               .began = t0,
                               .step = StepAttempt{.kind = StepKind::Reboot,
                                                   .name = "Reboot",
                                                   .began = t0 + 15min,
                                                   .boot_id = "b",
                                                   .is_taken = true},
                               .steps_used = 1,
                               .unhealthy = {.condition = "Ready=False", .healthy_since = t0 + 20min}}));
  json::value expected = parse_json(stored).value();
  expected.as_object()["phase"] = "Stepping";
  EXPECT_EQ(parse_json(store::encode(repair)).value(), expected);
}

TEST(StoredFormats, AVersion1RecordIsReadAndWrittenWhole) {
  Record record = node_with("lifeboat.sh/evacuation", record_v1).record.copy().value();
  EXPECT_EQ(record.progress.pods_gone, t0 + 1min);
  record.stored.clear();
  EXPECT_EQ(store::encode(record), record_v1);
}

TEST(StoredFormats, UnknownFieldsAreKeptToTheLetter) {
  const std::string fields = R"("v":1,"kind":"Manual","seen":"2026-03-04T10:00:00Z","ticket":12345678901234567890123,)"
                             R"("a\"b":[0.1, {"c":"},:\\"}])";
  Notice notice = node_with("notice.lifeboat.sh/a", " { " + fields + " }\n").notices.at(0);
  notice.action = Action::Drain;
  EXPECT_EQ(store::encode(notice), "{" + fields + R"(,"action":"Drain"})");
}

TEST(StoredFormats, ANoticesNameNeverChanges) {
  EXPECT_EQ(notice_name(NoticeKind::SpotInterruption, "aws-metadata/spot", "2026-03-04T10:17:00Z"),
            "spot-itn-14fb6e6840c647d7");
}

TEST(StoredFormats, WhatCannotBeReadIsToldApartFromWhatIsNewer) {
  const auto problem = [](const std::string& text) {
    const Unreadable found = node_with("notice.lifeboat.sh/a", text).unreadable_notices.at(0);
    return (found.from_later_release ? "later: " : "") + found.why.substr(0, found.why.find(','));
  };
  EXPECT_EQ(problem(R"({"v":2})"), "later: it has version 2");
  EXPECT_EQ(problem(R"({"v":1,"kind":"Flood"})"), R"(later: it has kind "Flood")");
  EXPECT_EQ(problem(R"({"v":"1"})"), R"(it has no valid "v")");
  EXPECT_EQ(problem("[]"), R"(it has no valid "v")");
  EXPECT_EQ(problem(R"({"v":1,"kind":"Manual"})"), R"(it has no "seen")");
  EXPECT_EQ(problem(R"({"v":1,"kind":"Manual","seen":"2026-03-04T10:00:00Z","harmless":"yes"})"),
            R"("harmless" is not true or false)");
}

TEST(EvictionReplies, AreToldApart) {
  const auto outcome = [](int code, const std::string& body) {
    return store::interpret_failed_removal(kube::ApiError::from_reply(code, body)).outcome;
  };
  const auto status = [](const std::string& fields) { return R"({"kind":"Status",)" + fields + "}"; };
  using enum Outcome;
  EXPECT_EQ(outcome(429, status(R"("details":{"causes":[{"reason":"DisruptionBudget"}]})")), RefusedByBudget);
  EXPECT_EQ(outcome(403, status(R"("details":{"kind":"poddisruptionbudget"})")), RefusedByBudget);
  EXPECT_EQ(outcome(500, status(R"("message":"This pod has more than one PodDisruptionBudget")")), RefusedByBudget);
  EXPECT_EQ(outcome(403, status(R"("details":{"causes":[{"reason":"NamespaceTerminating"}]})")), Refused);
  EXPECT_EQ(outcome(429, status(R"("message":"admission webhook \"x\" denied the request")")), Refused);
  EXPECT_EQ(outcome(429, "Too many requests, please try again later."), Undecided);
  EXPECT_EQ(outcome(500, "<html>"), Undecided);
  EXPECT_EQ(outcome(401, status(R"("message":"Unauthorized")")), Undecided);
  EXPECT_EQ(outcome(409, status(R"("message":"Precondition failed")")), Undecided);
}

TEST(Metadata, ASpotNoticeCarriesTheCloudsDeadline) {
  const auto reading = aws::read_spot(R"({"action":"stop","time":"2026-03-04T10:02:00Z"})", t0);
  EXPECT_EQ(reading.listing.active.at(0).deadline, t0 + 2min);
  EXPECT_EQ(reading.listing.active.at(0).description, "EC2 will stop this spot instance at 2026-03-04T10:02:00Z");
}

TEST(Metadata, OneBadEventDoesNotHideTheOthers) {
  const auto reading = aws::read_maintenance(
      R"([{"EventId":"bad","NotBefore":"soon"}, 7,
          {"EventId":"a","State":"active","NotBefore":"4 Mar 2026 11:00:00 GMT","NotAfter":"4 Mar 2026 13:00:00 GMT"},
          {"EventId":"b","State":"canceled"},
          {"EventId":"c","State":"active","Description":"[Completed] reboot","NotBefore":"4 Mar 2026 09:00:00 GMT"}])",
      t0);
  ASSERT_EQ(reading.listing.active.size(), 1U);
  EXPECT_EQ(reading.listing.active[0].deadline, t0 + 1h);
  EXPECT_EQ(reading.listing.active[0].window_end, t0 + 3h);
  EXPECT_EQ(reading.listing.cancelled_ids, (Names{"b", "c"}));
  EXPECT_TRUE(reading.problem);
}

TEST(Metadata, OfTooManyEventsTheSoonestAreKept) {
  json::array events;
  for (int day = 28; day >= 5; --day) {
    events.push_back(
        json::object{{"EventId", std::to_string(day)}, {"NotBefore", fmt::format("{} Mar 2026 10:00:00 GMT", day)}});
  }
  const auto reading = aws::read_maintenance(to_json(events), t0);
  EXPECT_EQ(reading.listing.active.size(), aws::max_scheduled_events);
  EXPECT_EQ(reading.listing.active.front().id, "5");
}

TEST(Metadata, GarbageIsNotAnAllClear) {
  using Read = std::function<aws::Reading(std::string_view, Time)>;
  for (const Read& read :
       std::vector<Read>{aws::read_spot, aws::read_rebalance, aws::read_maintenance, aws::LifecycleReader()}) {
    for (const char* body : {"", "{}", "<html>", "null"}) {
      EXPECT_TRUE(read(body, t0).problem) << body;
      EXPECT_TRUE(read(body, t0).listing.active.empty()) << body;
    }
  }
}

}  // namespace
}  // namespace lifeboat

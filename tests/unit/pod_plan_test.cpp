#include <gtest/gtest.h>

#include "core/report/events.hpp"
#include "world.hpp"

namespace lifeboat {
namespace {

struct SpotDrain : testing::Test, World {
  SpotDrain() { notice(NoticeKind::SpotInterruption, t0 + 120s); }
  const EvictionWindow window{.started = t0, .deadline = t0 + 120s};
};

struct PatientDrain : testing::Test, World {
  PatientDrain() { notice(NoticeKind::Manual); }

  static Budget budget(std::int64_t allowed, const std::string& version = "1") {
    return {.name = "b",
            .resource_version = version,
            .selector = std::vector<Requirement>{},
            .disruptions_allowed = allowed,
            .status_is_current = true};
  }
};

TEST_F(SpotDrain, GraceIsThePodsOwnCutToFitAndNeverUnderASecond) {
  EXPECT_EQ(grace_for(pod("a", 30s), window, t0), 30s);
  EXPECT_EQ(grace_for(pods.back(), window, t0 + 86s), 30s);
  EXPECT_EQ(grace_for(pods.back(), window, t0 + 86001ms), 28s);
  EXPECT_EQ(grace_for(pod("b", 600s), window, t0 + 100ms), 114s);
  EXPECT_EQ(grace_for(pod("c", 600s), window, t0 + 1h), 1s);
  EXPECT_EQ(grace_for(pod("d", 0s), window, t0), 1s);
  EXPECT_EQ(grace_for(pod("e", 600s), {.started = t0}, t0), 600s);
}

TEST_F(SpotDrain, TheLastSafeMomentLeavesTheGraceOrHalfTheWindow) {
  EXPECT_EQ(last_safe_moment(pod("a", 30s), window), t0 + 85s);
  EXPECT_EQ(last_safe_moment(pod("b", 600s), window), t0 + 57500ms);
  EXPECT_EQ(last_safe_moment(pod("c", 30s), {.started = t0}), std::nullopt);
}

TEST_F(SpotDrain, ARefusedPodIsAskedOnceMoreAtItsLastSafeMomentAndThenDeleted) {
  pod("a");
  step(t0);
  answer("a", Outcome::RefusedByBudget, t0 + 84900ms);
  EXPECT_EQ(step(t0 + 84950ms).requeue_time, t0 + 85s);
  EXPECT_EQ(steps(t0 + 85s), Names{"evict a"});
  answer("a", Outcome::RefusedByBudget, t0 + 85s);
  EXPECT_EQ(steps(t0 + 85s), Names{"delete a"});
  answer("a", Outcome::Accepted, t0 + 85s, Method::Delete);
  EXPECT_EQ(steps(t0 + 90s), Names{});
}

TEST_F(SpotDrain, AnOutageIsNoRefusal) {
  pod("a");
  step(t0);
  answer("a", Outcome::Undecided, t0 + 100s);
  EXPECT_EQ(steps(t0 + 101s), Names{"evict a"});
}

TEST_F(SpotDrain, NoPauseAfterAFailedRequestOutlastsTheDeadline) {
  pod("a");
  step(t0);
  for (int failures = 0; failures < 5; ++failures) {
    answer("a", Outcome::Undecided, t0 + 100s);
    answer("a", Outcome::Undecided, t0 + 100s, Method::Delete);
  }
  EXPECT_EQ(steps(t0 + 101s), Names{});
  answer("a", Outcome::Undecided, t0 + 119s);
  EXPECT_EQ(steps(t0 + 119250ms), Names{"evict a"});
  answer("a", Outcome::RefusedByBudget, t0 + 119300ms);
  answer("a", Outcome::Undecided, t0 + 119400ms, Method::Delete);
  EXPECT_EQ(steps(t0 + 119650ms), Names{"delete a"});
}

TEST_F(SpotDrain, AnEvictionThatIsStillQueuedIsNotOvertaken) {
  pod("a");
  step(t0);
  history.pods["a"].eviction.begin();
  EXPECT_EQ(steps(t0 + 100s), Names{});
  history.pods["a"].eviction.sent = t0 + 100s;
  EXPECT_EQ(steps(t0 + 101s), Names{});
  EXPECT_EQ(steps(t0 + 102s), Names{"delete a"});
}

TEST_F(SpotDrain, OnlySkipOutranksTheDeadline) {
  pod("skip").annotations = {{"lifeboat.sh/drain", "skip"}};
  pod("wait").annotations = {{"lifeboat.sh/drain", "wait"}};
  pod("critical").priority_class = "system-node-critical";
  pod("daemon").from_daemon_set = true;
  EXPECT_EQ(steps(t0), Names{});
  EXPECT_EQ(steps(t0 + 85s), (Names{"evict critical", "evict wait"}));
}

TEST_F(SpotDrain, ADeletionThatEndsTooLateIsShortenedFromItsOwnStart) {
  pod("days").deletion = {.due = t0 - 100s + 48h, .grace = 48h};
  pod("fits").deletion = {.due = t0 + 115s, .grace = 120s};
  EXPECT_EQ(steps(t0), Names{"evict days"});
  EXPECT_EQ(grace_for(pods.front(), window, t0), 215s);
}

TEST_F(PatientDrain, ALaterDeadlineShortensOurOwnEviction) {
  pod("a", 600s).deletion = {.due = t0 + 600s, .grace = 600s};
  answer("a", Outcome::Accepted, t0);
  history.pods["a"].eviction.grace = 600s;
  EXPECT_EQ(steps(t0), Names{});
  notice(NoticeKind::SpotInterruption, t0 + 120s);
  EXPECT_EQ(steps(t0 + 1s), Names{"evict a"});
}

TEST_F(PatientDrain, OnlyAsManyAreRetriedAsTheBudgetAllows) {
  for (const char* name : {"a", "b", "c"}) {
    pod(name);
    answer(name, Outcome::RefusedByBudget, t0);
  }
  budgets = {budget(0)};
  EXPECT_EQ(steps(t0 + 10s), Names{});
  budgets = {budget(2, "2")};
  EXPECT_EQ(steps(t0 + 10s), (Names{"evict a", "evict b"}));
  history.pods["c"].eviction.begin();
  EXPECT_EQ(steps(t0 + 10s), Names{"evict a"});
}

TEST_F(PatientDrain, AnEvictionThatHangsLeavesTheBudgetsRoomToAnotherPod) {
  for (const char* name : {"a", "b"}) {
    pod(name);
    answer(name, Outcome::RefusedByBudget, t0);
  }
  budgets = {budget(1)};
  history.pods["a"].eviction.begin();
  history.pods["a"].eviction.send(30s, t0 + 1s);
  EXPECT_EQ(steps(t0 + 5s), Names{});
  EXPECT_EQ(steps(t0 + 6s), Names{"evict b"});
}

TEST_F(SpotDrain, OnlyPodsThatComeInSpiteOfTheCordonAreThereOnPurpose) {
  step(t0);
  Pod& early = pod("early");
  early.owner_uid = "web";
  early.created = t0 + 7s;
  history.comebacks["web"] = 3;
  history.note_cordon(true, t0 + 10s);
  EXPECT_FALSE(history.comebacks.contains("web"));

  history.comebacks["web"] = 3;
  history.note_cordon(true, t0 + 20s);
  Pod& late = pod("late");
  late.owner_uid = "web";
  late.created = t0 + 19s;
  EXPECT_EQ(steps(t0 + 1min), Names{"evict early"});
}

TEST_F(PatientDrain, ABudgetThatLooksOpenButRefusesIsNotHammered) {
  pod("a");
  budgets = {budget(1)};
  answer("a", Outcome::RefusedByBudget, t0);
  history.pods["a"].budgets_seen = step(t0).pods.steps.at(0).budgets_seen;
  EXPECT_EQ(steps(t0 + 29s), Names{});
  EXPECT_EQ(steps(t0 + 30s), Names{"evict a"});
}

TEST_F(PatientDrain, KarpentersProtectionCanRunOut) {
  pod("a").annotations = {{"karpenter.sh/do-not-disrupt", "30m"}};
  pods.back().started = t0;
  pod("b").annotations = {{"karpenter.sh/do-not-disrupt", "false"}};
  EXPECT_EQ(steps(t0 + 29min), Names{"evict b"});
  EXPECT_EQ(steps(t0 + 30min), (Names{"evict a", "evict b"}));
}

TEST_F(PatientDrain, AFinishedPodIsTidiedAwayButNeverBlocks) {
  pod("done").finished = true;
  pod("critical").priority_class = "system-cluster-critical";
  EXPECT_EQ(steps(t0), (Names{"evict critical", "evict done"}));
  answer("done", Outcome::Refused, t0);
  pods.pop_back();
  EXPECT_EQ(step(t0).progress.finished, t0);
}

TEST_F(PatientDrain, TheStatusOfAFullNodeIsBounded) {
  for (int index = 0; index < 110; ++index) {
    answer(pod(std::to_string(index)).name, Outcome::Refused, t0);
  }
  const std::string status = describe(step(t0).remaining);
  EXPECT_TRUE(status.starts_with("110 pods left. ns/0, since 2026-03-04T10:00:00Z: the answer. ")) << status;
  EXPECT_TRUE(status.ends_with(". 102 more blocked")) << status;
}

TEST(Selectors, MatchAsKubernetesDoes) {
  using enum Requirement::Operator;
  const LabelSet labels = {{"app", "db"}};
  EXPECT_TRUE(labels.match({}));
  EXPECT_TRUE(labels.match({{.key = "app", .op = In, .values = {"web", "db"}}, {.key = "x", .op = DoesNotExist}}));
  EXPECT_TRUE(labels.match({{.key = "tier", .op = NotIn, .values = {"a"}}}));
  EXPECT_FALSE(labels.match({{.key = "app", .op = NotIn, .values = {"db"}}}));
  EXPECT_FALSE(labels.match({{.key = "tier", .op = Exists}}));
  EXPECT_FALSE(Budget{}.covers(Pod{}));
}

}  // namespace
}  // namespace lifeboat

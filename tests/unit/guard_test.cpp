#include <gtest/gtest.h>

#include "core/guard/drainers.hpp"
#include "core/guard/external_drain_plan.hpp"
#include "net/tls.hpp"
#include "store/admission_review.hpp"
#include "store/external_drain.hpp"
#include "world.hpp"

namespace lifeboat {
namespace {

// One pod that asks to be waited for, on a cordoned node.
struct Guarded : testing::Test {
  Guarded() {
    world.node.unschedulable = true;
    pod.node_name = world.node.name;
    pod.annotations.emplace(drain_annotation::drain, "wait");
  }

  // As a replica answers, and stores what it has answered.
  GuardVerdict ask(Time now) {
    RequeueClock clock(now);
    GuardVerdict verdict = judge_eviction({.pod = pod,
                                           .node = world.node,
                                           .drain = drain ? &*drain : nullptr,
                                           .view = {},
                                           .find_node = [this](const std::string&) { return &world.node; }},
                                          policy, clock);
    add_answer(drain, world.node, {.user = "alice", .entry = verdict.entry});
    return verdict;
  }

  void follow(Time now) {
    RequeueClock clock(now);
    drain = follow_external_drain(*drain, world.node, {.pods = {&pod}}, policy, clock);
  }

  // Returns when the eviction goes through, and why.
  std::pair<Duration, std::string> ask_every(Duration interval) {
    for (Time now = t0; now < t0 + 24h; now += interval) {
      if (drain) {
        follow(now);
      }
      if (const GuardVerdict verdict = ask(now); !verdict.holds()) {
        return {now - t0, verdict.entry.end};
      }
    }
    return {24h, "never"};
  }

  World world;
  Pod& pod = world.pod("job");
  GuardPolicy policy{.max_hold = 5min, .settle_timeout = 10min};
  std::optional<ExternalDrain> drain;
};

TEST_F(Guarded, AHoldEndsAtMaxHold) { EXPECT_EQ(ask_every(5s), (std::pair<Duration, std::string>(5min, "MaxHold"))); }

TEST_F(Guarded, ClusterAutoscalerIsLetThroughWithTimeForTwoMoreTries) {
  world.node.taints.push_back({.key = "ToBeDeletedByClusterAutoscaler"});
  EXPECT_EQ(ask_every(10s), (std::pair<Duration, std::string>(90s, "DrainerTimeout")));
}

TEST_F(Guarded, EksIsLetThroughBeforeTheDeletionOfANodeGroupWouldGiveUp) {
  world.node.labels.add("eks.amazonaws.com/nodegroup", "workers");
  world.node.load_balancer_exclusion = "true";
  EXPECT_EQ(ask_every(20s), (std::pair<Duration, std::string>(4min, "DrainerTimeout")));
}

TEST_F(Guarded, ADeadlineLeavesThePodItsGraceAndTheDrainerItsNextTry) {
  world.notice(NoticeKind::SpotInterruption, t0 + 2min);
  EXPECT_EQ(ask_every(5s), (std::pair<Duration, std::string>(2min - 5s - 30s - 10s, "Deadline")));
}

TEST_F(Guarded, ADrainerThatTriesOnlyNowAndThenGetsThroughInTheEnd) {
  for (const Duration interval : {Duration{1min}, Duration{10min}, Duration{3h}}) {
    drain.reset();
    EXPECT_LE(ask_every(interval).first, std::max<Duration>(2 * interval, 5min));
  }
}

TEST_F(Guarded, ADrainThatIsBegunAgainAfterAnUncordonIsHeldAfresh) {
  ASSERT_EQ(ask_every(5s).first, 5min);
  world.node.unschedulable = false;
  follow(t0 + 6min);
  EXPECT_FALSE(drain);
  world.node.unschedulable = true;
  EXPECT_EQ(ask(t0 + 7min).held_until, t0 + 12min);
}

TEST_F(Guarded, TheEarlierOfTwoReplicasStartsCountsAndARetryIsNoWrite) {
  const HeldEviction early = ask(t0).entry;
  drain.reset();
  ask(t0 + 2s);
  HeldEviction again = early;
  again.last_asked = t0 + 5s;
  add_answer(drain, world.node, {.entry = again});
  EXPECT_EQ(drain->held.at(0).since, t0);

  world.node.external_drain = drain;
  ask(t0 + 9s);
  EXPECT_FALSE(store::patch_external_drain(world.node, drain));
}

TEST_F(Guarded, WhatIsStoredOpensAgainWithTheFieldsOfALaterRelease) {
  ask(t0);
  follow(t0 + 1s);
  const auto text_in = [&](const std::optional<ExternalDrain>& wanted) {
    const json::value patch = parse_json(store::patch_external_drain(world.node, wanted)->body).value();
    return JsonView(patch)["metadata"]["annotations"][store::external_drain_key].text();
  };
  auto opened = store::decode_external_drain(text_in(drain).insert(1, R"("later":7,)"));
  ASSERT_TRUE(opened);
  EXPECT_TRUE(text_in(opened).contains(R"("later":7)"));
  opened->stored.clear();
  EXPECT_EQ(opened, drain);
}

TEST(Drainers, ANodeThatIsOpenToPodsHasNone) {
  EXPECT_FALSE(drainer_of({.taints = {{.key = "DeletionCandidateOfClusterAutoscaler"}}}));
  EXPECT_EQ(drainer_of({.taints = {{.key = "karpenter.sh/disrupted"}}})->tool, "Karpenter");
}

TEST(AdmissionReviews, ARefusalIsA429WhoseTextStaysText) {
  const json::value answer = parse_json(store::encode_review_answer({.uid = "1\""}, "a \"b\"\n")).value();
  const JsonView response = JsonView(answer)["response"];
  EXPECT_EQ(response["uid"].text(), "1\"");
  EXPECT_EQ(response["status"]["code"].integer(), 429);
  EXPECT_EQ(response["status"]["message"].text(), "a \"b\"\n");
  EXPECT_FALSE(response["allowed"].is_true());
}

TEST(ServerCertificates, OneIsTakenOnlyForItsOwnHostAndWithItsOwnKey) {
  const net::KeyPair pair = net::make_self_signed("guard.ns.svc", t0, t0 + 24h).value();
  const net::KeyPair other = net::make_self_signed("guard.ns.svc", t0, t0 + 24h).value();
  EXPECT_EQ(net::load_server_certificate(pair, "guard.ns.svc").value().until, t0 + 24h);
  EXPECT_FALSE(net::load_server_certificate(pair, "guard.other.svc"));
  EXPECT_FALSE(net::load_server_certificate({pair.certificate, other.key}, "guard.ns.svc"));
}

}  // namespace
}  // namespace lifeboat

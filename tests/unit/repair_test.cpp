#include <gtest/gtest.h>

#include <algorithm>

#include "core/repair/repair_plan.hpp"
#include "providers/machine_api/machine.hpp"
#include "runtime/work_queue.hpp"
#include "store/custom_resources.hpp"
#include "virtual_loop.hpp"
#include "world.hpp"

namespace lifeboat {
namespace {

using Phase = RepairDecision::Phase;

// One node, drained at once, under one policy.
struct OneRepair : testing::Test {
  void report(const char* type, const char* status, Time since) {
    std::erase_if(node.health, [&](const HealthCondition& each) { return each.type == type; });
    node.health.push_back({type, status, since});
  }

  // Plans, and stores the outcome.
  RepairDecision step(Time now) {
    RequeueClock clock(now);
    const RepairPlan plan = plan_repairs(subject, clock);
    requeue_time = clock.next();
    RepairDecision decision = plan.nodes.empty() ? RepairDecision{} : plan.nodes.front();
    apply_change(node, decision.change(), now);
    for (Notice& notice : node.notices) {
      notice.action = notice.cordon_only ? Action::Cordon : Action::Drain;
    }
    if (decision.to_check != nullptr) {
      check.step = decision.to_check->name();
    }
    return decision;
  }

  // Follows the plan until it gives an order or stops changing.
  std::optional<StepKind> step_to_take(Time now) {
    for (int round = 0; round < 4; ++round) {
      step(now);
    }
    const Step* ordered = step(now).step_to_take;
    return ordered != nullptr ? std::optional(ordered->kind) : std::nullopt;
  }

  void take_step(Time now) {
    candidate.steps.was_taken = true;
    step(now);
    candidate.steps.was_taken = false;
  }

  Node node{.name = "n", .boot_id = "1", .readiness = Readiness::Ready};
  StepCheck check;
  RepairSnapshot subject{
      .policies = {{.name = "p", .conditions = {{"Ready", "False", 30min}, {"Gpu", "False", 10min}}}},
      .candidates = {
          {.node = &node,
           .owner = {.provider = "x", .identity = "first", .steps = {StepKind::Reboot, StepKind::Replace}},
           .drain_state = {DrainState::Phase::Cleared},
           .steps = {
               .check = &check, .is_repeatable = false, .pods = std::vector<const Pod*>{}, .responsible_since = t0}}}};
  RepairPolicy& policy = subject.policies.front();
  RepairCandidate& candidate = subject.candidates.front();
  std::optional<Time> requeue_time;
};

TEST_F(OneRepair, TheTolerationIsATimerFromTheFirstBadCondition) {
  report("Ready", "False", t0);
  EXPECT_EQ(step(t0 + 1min).phase, Phase::Tolerating);
  EXPECT_EQ(requeue_time, t0 + 30min);
  report("Gpu", "False", t0 + 2min);
  EXPECT_EQ(step(t0 + 2min).due, t0 + 10min);
  EXPECT_EQ(step_to_take(t0 + 10min - 1ms), std::nullopt);
  EXPECT_EQ(step_to_take(t0 + 10min), StepKind::Replace);
}

TEST_F(OneRepair, ATimeThatIsMissingOrFarInTheFutureMeansNow) {
  for (const Time since : {Time{}, t0 - 24h * 700'000, t0 + 24h}) {
    node.operations.clear();
    report("Gpu", "False", since);
    EXPECT_EQ(step(t0).due, t0 + 10min);
  }
}

TEST_F(OneRepair, ASlowClockOfOursDoesNotShortenTheToleration) {
  report("Gpu", "False", t0);
  EXPECT_EQ(step(t0 - 4s).due, t0 + 10min);
}

TEST_F(OneRepair, UnknownIsNeitherARecoveryNorAReasonToBegin) {
  report("Ready", "False", t0);
  step(t0);
  report("Ready", "Unknown", t0 + 1min);
  EXPECT_EQ(step_to_take(t0 + 1h), std::nullopt);
  EXPECT_EQ(node.operations.at(0).began, t0);
  report("Ready", "False", t0 + 1h);
  EXPECT_EQ(step_to_take(t0 + 1h), StepKind::Replace);
}

TEST_F(OneRepair, AnUnhealthyPeriodThatEndedWhileNobodyLedDoesNotCount) {
  report("Gpu", "False", t0);
  step(t0);
  report("Gpu", "True", t0 + 1min);
  step(t0 + 1min);
  report("Gpu", "False", t0 + 1h);
  EXPECT_EQ(step(t0 + 1h).due, t0 + 1h + 10min);
}

TEST_F(OneRepair, ANodeThatDoesNotComeBackFromItsRebootGetsItsTolerationAndIsReplaced) {
  policy.steps = {{StepKind::Reboot}, {StepKind::Replace}};
  report("Gpu", "False", t0 - 1h);
  EXPECT_EQ(step_to_take(t0), StepKind::Reboot);
  take_step(t0);
  report("Gpu", "True", t0);
  node.readiness = Readiness::Unreachable;
  EXPECT_EQ(step_to_take(t0 + 10min - 1s), std::nullopt);
  EXPECT_EQ(step_to_take(t0 + 10min), StepKind::Replace);
}

TEST_F(OneRepair, AnEarlierLeadersRebootIsRepeatedOnlyIfItNeverShows) {
  policy.steps = {{StepKind::Reboot}};
  report("Gpu", "False", t0 - 1h);
  step_to_take(t0);
  candidate.steps.maybe_requested = t0 + 20s;
  EXPECT_EQ(step_to_take(t0 + 139s), std::nullopt) << "it may have been asked for at that leader's last moment";
  EXPECT_EQ(step_to_take(t0 + 140s), StepKind::Reboot);
  take_step(t0 + 140s);
  EXPECT_EQ(step(t0 + 1h).hold.value().reason, HoldReason::NoStepLeft);
  EXPECT_EQ(node.operations.at(0).phase, Operation::Phase::Failed);
  EXPECT_NE(active_repair_notice(node), nullptr);
}

TEST_F(OneRepair, ABrakeAppliesBetweenStoringAStepAndTakingIt) {
  report("Gpu", "False", t0 - 1h);
  EXPECT_EQ(step_to_take(t0), StepKind::Replace);
  policy.paused = true;
  EXPECT_EQ(step_to_take(t0), std::nullopt);
  EXPECT_EQ(active_repair_notice(node), nullptr);
}

TEST_F(OneRepair, AReplacementIsNotUndoneByRecoveryOrByDeletingThePolicy) {
  report("Gpu", "False", t0 - 1h);
  step_to_take(t0);
  take_step(t0);
  report("Gpu", "True", t0);
  EXPECT_EQ(step(t0 + 1h).phase_name(), "Replacing");
  subject.policies.clear();
  EXPECT_EQ(step(t0 + 1h).phase_name(), "Replacing");
  EXPECT_NE(active_repair_notice(node), nullptr);
}

TEST_F(OneRepair, ARebootThatWasLongRefusedStillGetsItsWholeTime) {
  policy.steps = {{StepKind::Reboot}, {StepKind::Replace}};
  report("Gpu", "False", t0 - 1h);
  EXPECT_EQ(step_to_take(t0), StepKind::Reboot);
  take_step(t0 + 1h);
  EXPECT_EQ(step_to_take(t0 + 1h + 9min), std::nullopt);
  EXPECT_EQ(step_to_take(t0 + 1h + 10min), StepKind::Replace);
}

TEST_F(OneRepair, ANodeThatWasNotYetDueWhenTheBrakeLiftedGetsAFullTolerationToo) {
  report("Gpu", "False", t0);
  policy.max_unhealthy = {};
  step(t0 + 1min);
  policy.max_unhealthy = {.amount = 1};
  step(t0 + 9min);
  EXPECT_EQ(step(t0 + 18min).hold.value().reason, HoldReason::Recovering);
  EXPECT_EQ(requeue_time, t0 + 19min);
  EXPECT_EQ(step_to_take(t0 + 19min), StepKind::Replace);
}

TEST_F(OneRepair, ABlipIsNoOutageAndDoesNotHideOne) {
  report("Gpu", "False", t0);
  subject.outages.note(t0 + 1min, t0 + 5min);
  subject.outages.note(t0 + 14min, t0 + 14min + 10s);
  EXPECT_EQ(step_to_take(t0 + 15min - 1s), std::nullopt);
  EXPECT_EQ(step_to_take(t0 + 15min), StepKind::Replace);
}

TEST_F(OneRepair, AMachineThatIsNotTheOneThatFellSickGetsATolerationOfItsOwn) {
  report("Gpu", "False", t0);
  step(t0);
  candidate.owner.identity = "second";
  EXPECT_EQ(step_to_take(t0 + 10min), std::nullopt);
  check.machine_started = t0 + 15min;
  EXPECT_EQ(step_to_take(t0 + 20min), std::nullopt);
  EXPECT_EQ(step(t0 + 20min).hold.value().reason, HoldReason::MachineUnconfirmed);
  EXPECT_EQ(step_to_take(t0 + 25min), StepKind::Replace);
}

TEST_F(OneRepair, ACallThatFailsHoldsTheStepAndOnlyAnAnswerCallsTheDrainOff) {
  report("Gpu", "False", t0 - 1h);
  step_to_take(t0);
  check.hold = Hold{HoldReason::MachineUnconfirmed, "no answer"};
  check.is_transient = true;
  EXPECT_EQ(step_to_take(t0), std::nullopt);
  EXPECT_NE(active_repair_notice(node), nullptr);
  check.is_transient = false;
  step(t0);
  EXPECT_EQ(active_repair_notice(node), nullptr);
}

TEST_F(OneRepair, ARebootWhileItsMachineIsStillBeingDeletedIsNoReturn) {
  report("Gpu", "False", t0 - 1h);
  step_to_take(t0);
  take_step(t0);
  node.boot_id = "2";
  candidate.owner.is_being_deleted = true;
  EXPECT_EQ(step(t0 + 1h).phase_name(), "Replacing");
}

TEST_F(OneRepair, AMachineThatIsOffIsSparedTheStepsThatNeedItRunning) {
  policy.steps = {
      {.kind = StepKind::Job, .action = "a"}, {StepKind::Reboot}, {.kind = StepKind::Remediation, .action = "b"}};
  report("Gpu", "False", t0 - 1h);
  candidate.power = Power::Gone;
  EXPECT_EQ(step_to_take(t0), StepKind::Job);
  candidate.power = Power::Stopped;
  EXPECT_EQ(step_to_take(t0), StepKind::Remediation);
}

TEST_F(OneRepair, EachFailedReplacementWaitsFourTimesAsLong) {
  std::vector<std::optional<Duration>> waits;
  for (Time now = t0; waits.size() < 8; now += 10min) {
    waits.push_back(replacement_backoff(policy, now - 5min, now));
    policy.replacements = history_after_replacing(policy, now - 5min, now, 0, now);
  }
  EXPECT_EQ(waits, (std::vector<std::optional<Duration>>{std::nullopt, 30s, 2min, 8min, 32min, 128min, 6h, 6h}));
  EXPECT_EQ(replacement_backoff(policy, t0 + 1min, t0 + 2h), std::nullopt);
}

TEST(Takeover, AnOperationIsAdoptedOnlyWhenItsControllerIsGoneOrHasLongDoneNothing) {
  const auto taken_after = [](Liveness controller, bool repairs) -> std::optional<Duration> {
    TakeoverTimer watch;
    for (Duration waited = 0s; waited < 1h; waited += 1min) {
      RequeueClock clock(t0 + waited);
      if (may_take_over({.owner = controller, .can_carry_on = repairs, .overdue = OverdueWork::Slow}, watch, clock)) {
        return waited;
      }
    }
    return std::nullopt;
  };
  EXPECT_EQ(taken_after(Liveness::Alive, true), std::nullopt);
  EXPECT_EQ(taken_after(Liveness::Gone, true), 0s);
  EXPECT_EQ(taken_after(Liveness::Gone, false), 10min);
  EXPECT_EQ(taken_after(Liveness::Unknown, true), 10min);
  EXPECT_EQ(taken_after(Liveness::Unknown, false), std::nullopt);
}

TEST(RepairPolicies, ASpecThatCannotBeReadSelectsNothing) {
  for (const char* spec :
       {R"({"drainTimeout":600})", R"({"maxUnhealthy":"many"})", R"({"steps":["Explode"]})", R"({"steps":["Job"]})",
        R"({"steps":["Replace","Drain"]})", R"({"steps":["a"],"actions":[{"name":"a"}]})", R"({"mode":"observe"})",
        R"({"conditions":[{"type":"A","status":"False","reason":"[a"}]})",
        R"({"nodeSelector":{"matchExpressions":[{"key":"a","operator":"Gt"}]}})",
        R"({"conditions":[{"type":"Ready","status":"True"}]})"}) {
    const json::value object = parse_json(fmt::format(R"({{"spec":{}}})", spec)).value();
    EXPECT_FALSE(store::decode_policy(JsonView(object)).selects({})) << spec;
  }
  EXPECT_TRUE(store::decode_policy(JsonView()).selects({}));
}

TEST(Machines, ANodeCannotClaimAnothersMachineByItsProviderId) {
  const providers::Machine machine{.node_name = "victim", .provider_id = "aws:///zone/i-1"};
  const Node other{.name = "other", .provider_id = "aws:////i-1"};
  EXPECT_FALSE(providers::names(machine, other, true));
  EXPECT_TRUE(providers::names(machine, other, false));
  EXPECT_FALSE(providers::names({}, {.name = "without-id"}, false));
}

Task<WorkQueue::Pass> fail_twice(Loop& loop, Names& passes, std::string key) {
  passes.push_back(key);
  co_await loop.sleep(1s);
  co_return key == "bad" && std::ranges::count(passes, key) < 3 ? fail("no") : WorkQueue::Pass();
}

TEST(WorkQueue, FoldsRepeatsRunsAgainWhatChangedMeanwhileAndRetriesFailures) {
  VirtualLoop loop;
  Names passes;
  WorkQueue queue(loop, 1, std::bind_front(fail_twice, std::ref(loop), std::ref(passes)));
  for (const char* key : {"a", "a", "bad"}) {
    queue.add(key);
  }
  loop.advance(500ms);
  EXPECT_EQ(passes, Names{"a"});
  queue.add("a");
  loop.advance(1min);
  std::ranges::sort(passes);
  EXPECT_EQ(passes, (Names{"a", "a", "bad", "bad", "bad"}));
}

}  // namespace
}  // namespace lifeboat

#include <gtest/gtest.h>

#include "core/admission/admission.hpp"
#include "kube/lease.hpp"
#include "runtime/batcher.hpp"
#include "virtual_loop.hpp"
#include "world.hpp"

namespace lifeboat {
namespace {

using enum DrainState::Phase;

TEST(Pacing, TheFirstLabelThatIsPresentNamesTheGroup) {
  Node node;
  node.labels.add("my-pool", "no");
  node.labels.add("team", "");
  node.labels.add("zone", "a");
  EXPECT_EQ(group_of(node, {"pool", "team", "zone"}), "team=");
  EXPECT_EQ(group_of(node, {"pool"}), "");
}

TEST(Pacing, OnlyANearDeadlineOfTheCloudsOrAPersonSkipsTheLine) {
  const auto stage = [](NoticeKind kind, Time deadline) {
    World world;
    world.notice(kind, deadline);
    const Plan next = plan({{.admitted = false}, world.node}, world.policy, t0);
    EXPECT_EQ(next.node.unschedulable, next.drain_state.phase == Draining);
    return next.drain_state.phase;
  };
  EXPECT_EQ(stage(NoticeKind::ASGLifecycle, t0 + 601s), Waiting);
  EXPECT_EQ(stage(NoticeKind::ASGLifecycle, t0 + 600s), Draining);
  EXPECT_EQ(stage(NoticeKind::Repair, t0 + 1s), Waiting);
  EXPECT_EQ(stage(NoticeKind::Manual, t0 + 24h), Draining);
  EXPECT_EQ(stage(NoticeKind::ScheduledEvent, t0 + 24h), Idle);
}

TEST(Pacing, AFinishedDrainIsClearedOnlyOnceItsPodsHaveBeenSeenGone) {
  World world;
  world.notice(NoticeKind::Manual);
  EXPECT_EQ(world.step(t0).drain_state.phase, Cleared);
  EXPECT_EQ(plan({.node = world.node, .progress = world.node.progress()}, world.policy, t0).drain_state.phase, Idle);
  world.pod("late");
  EXPECT_EQ(world.step(t0).drain_state.phase, Draining);
}

TEST(Lease, IsTakenOnlyWhenFreeOrRunOut) {
  using enum LeaseMove;
  const LeaseRecord held{.holder = "other", .duration = 15s};
  EXPECT_EQ(next_lease_move(held, 14999ms, {"me"}), Wait);
  EXPECT_EQ(next_lease_move(held, 15s, {"me"}), Hold);
  EXPECT_EQ(next_lease_move({}, 0s, {"me"}), Hold);
  EXPECT_EQ(next_lease_move({}, 0s, {.identity = "me", .is_leaving = true}), Wait);
  EXPECT_EQ(lease_duration_for(20ms), 15s);
  EXPECT_EQ(lease_duration_for(6s), 30s);
  EXPECT_EQ(lease_duration_for(1h), 2min);
  EXPECT_EQ(renew_deadline_of(15s), 10s);
}

Task<std::vector<int>> double_slowly(Loop& loop, std::vector<std::size_t>& sizes, std::vector<int> numbers) {
  sizes.push_back(numbers.size());
  co_await loop.sleep(1s);
  std::ranges::for_each(numbers, [](int& each) { each *= 2; });
  co_return numbers;
}

Task<> ask_into(Batcher<int, int>& batcher, int question, std::map<int, int>& answers) {
  const int answer = co_await batcher.ask(question);
  answers[question] = answer;
}

TEST(Batcher, SendsWhatHasPiledUpAndDropsWhatIsNoLongerAsked) {
  VirtualLoop loop;
  std::vector<std::size_t> sizes;
  std::map<int, int> answers;
  Batcher<int, int> batcher(loop, {.size = 2}, std::bind_front(double_slowly, std::ref(loop), std::ref(sizes)));
  TaskGroup patient(loop);
  TaskGroup impatient(loop);
  for (int question = 1; question <= 6; ++question) {
    (question % 3 == 2 ? impatient : patient).spawn(ask_into(batcher, question, answers));
  }
  loop.advance(500ms);
  impatient.cancel();
  loop.advance(5s);
  EXPECT_EQ(answers, (std::map<int, int>{{1, 2}, {3, 6}, {4, 8}, {6, 12}}));
  EXPECT_EQ(sizes, (std::vector<std::size_t>{2, 2, 1}));
}

}  // namespace
}  // namespace lifeboat

#include <gtest/gtest.h>

#include "core/admission/pacing.hpp"
#include "kube/lease.hpp"
#include "runtime/batcher.hpp"
#include "virtual_loop.hpp"
#include "world.hpp"

namespace lifeboat {
namespace {

using enum DrainState::Stage;

TEST(Pacing, APercentageRoundsDownButLetsOneThrough) {
  const Pacing pacing = app::parse_settings({}, {}).value().pacing;
  const std::vector<Node> nodes = {{.name = "a"}, {.name = "b"}, {.name = "c"}, {.name = "d"}};
  const auto admitted = [&](std::size_t size, DrainState::Stage other) {
    return admit({{nodes.data(), {Waiting, {t0 + 1h}}},
                  {&nodes[1], {Waiting, {t0}}},
                  {&nodes[2], {Waiting}},
                  {&nodes[3], {other}}},
                 {{"", size}}, pacing)
        .admitted;
  };
  EXPECT_EQ(admitted(4, Idle), Names{"b"});
  EXPECT_EQ(admitted(29, Cleared), (Names{"b", "a"}));
  EXPECT_EQ(admitted(29, Draining), Names{"b"});
  EXPECT_EQ(admitted(19, Draining), Names{});
}

TEST(Pacing, TheFirstLabelThatIsPresentNamesTheGroup) {
  Node node;
  node.labels.add("my-pool", "no");
  node.labels.add("team", "");
  node.labels.add("zone", "a");
  EXPECT_EQ(group_of(node, {.group_labels = {"pool", "team", "zone"}}), "team=");
  EXPECT_EQ(group_of(node, {.group_labels = {"pool"}}), "");
}

TEST(Pacing, OnlyANearDeadlineOfTheCloudsOrAPersonSkipsTheLine) {
  const auto stage = [](NoticeKind kind, Time deadline) {
    World world;
    world.notice(kind, deadline);
    const Plan next = plan({.node = world.node, .admitted = false}, world.policy, t0);
    EXPECT_EQ(next.node.unschedulable, next.drain_state.stage == Draining);
    return next.drain_state.stage;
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
  EXPECT_EQ(world.step(t0).drain_state.stage, Cleared);
  EXPECT_EQ(plan({.node = world.node, .progress = world.node.progress()}, world.policy, t0).drain_state.stage, Idle);
  world.pod("late");
  EXPECT_EQ(world.step(t0).drain_state.stage, Draining);
}

TEST(Lease, IsTakenOnlyWhenFreeOrRunOut) {
  using enum LeaseMove;
  const LeaseRecord held{.holder = "other", .duration = 15s};
  EXPECT_EQ(next_lease_move(held, 14999ms, {"me"}), Wait);
  EXPECT_EQ(next_lease_move(held, 15s, {"me"}), Hold);
  EXPECT_EQ(next_lease_move({}, 0s, {"me"}), Hold);
  EXPECT_EQ(next_lease_move({}, 0s, {.identity = "me", .is_leaving = true}), Wait);
  EXPECT_LT(lease_renew_deadline, lease_duration);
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

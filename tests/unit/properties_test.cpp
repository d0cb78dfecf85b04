#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "core/base/text.hpp"
#include "kube/watch_stream.hpp"
#include "store/annotations.hpp"
#include "world.hpp"

namespace lifeboat {
namespace {

int between(int least, int most) { return *rc::gen::resize(100, rc::gen::inRange(least, most + 1)); }
bool coin() { return between(0, 1) == 1; }

void add_pods(World& world) {
  for (int index = between(1, 8); index > 0; --index) {
    Pod& pod = world.pod(std::to_string(index), Seconds{between(0, 400)});
    pod.annotations["lifeboat.sh/drain-order"] = std::to_string(between(0, 2));
    if (between(0, 3) == 0) {
      pod.annotations["lifeboat.sh/drain"] = "wait";
    }
  }
}

// Follows the plan's own timers, against a server that refuses every eviction. Returns when each pod was deleted.
std::map<std::string, Time> drain_against_refusals(World& world, Time until) {
  std::map<std::string, Time> deleted;
  for (std::optional now = t0; now && *now < until;) {
    const Plan next = world.step(*now);
    for (const PodStep& step : next.pods.steps) {
      const bool deletion = step.method == Method::Delete;
      world.answer(step.pod->name, deletion ? Outcome::Accepted : Outcome::RefusedByBudget, *now, step.method);
      if (deletion) {
        deleted.emplace(step.pod->name, *now);
      }
    }
    now = next.pods.steps.empty() ? next.requeue_time : now;
  }
  return deleted;
}

TEST(Property, EveryBlockedPodIsDeletedExactlyAtItsLastSafeMoment) {
  EXPECT_TRUE(rc::check([] {
    World world;
    const Time deadline = t0 + Seconds{between(6, 200)};
    world.notice(NoticeKind::SpotInterruption, deadline);
    add_pods(world);
    const auto deleted = drain_against_refusals(world, deadline);
    const Time end = deadline - 5s;
    for (const Pod& pod : world.pods) {
      RC_ASSERT(deleted.at(pod.name) == end - std::min<Duration>(std::max(pod.grace, 1s), (end - t0) / 2));
    }
  }));
}

TEST(Property, WithoutADeadlineOrWithAtDeadlineWaitNothingIsDeleted) {
  EXPECT_TRUE(rc::check([] {
    World world;
    world.policy.at_deadline = coin() ? AtDeadline::Wait : AtDeadline::Delete;
    const bool waits = world.policy.at_deadline == AtDeadline::Wait;
    world.notice(NoticeKind::Manual, waits ? std::optional(t0 + 30s) : std::nullopt);
    add_pods(world);
    RC_ASSERT(drain_against_refusals(world, t0 + 1min).empty());
  }));
}

TEST(Property, PlanningIsRepeatableAndRestoringGivesBackTheNodeAsItWas) {
  EXPECT_TRUE(rc::check([] {
    World world;
    for (bool* flag : {&world.policy.rules.taint_node, &world.policy.cordon_only,
                       &world.policy.rules.out_of_service_taint, &world.policy.rules.exclude_from_load_balancers,
                       &world.policy.cordon_on_rebalance, &world.node.unschedulable}) {
      *flag = coin();
    }
    if (coin()) {
      world.node.taints = {{.key = "node.kubernetes.io/out-of-service", .value = "theirs", .effect = "NoExecute"}};
      world.node.load_balancer_exclusion = "theirs";
    }
    const Node original = world.node;
    for (int count = between(1, 4); count > 0; --count) {
      world.notice(static_cast<NoticeKind>(between(0, 7)), t0 + Seconds{between(-700, 5000)});
      const Node once = world.step(t0).node;
      RC_ASSERT(world.step(t0).node == once);
    }
    world.node.notices.clear();
    world.step(t0);  // The conditions go first, and then the record that lists them.
    RC_ASSERT(world.step(t0).node == original);
  }));
}

TEST(Property, TimesAndDurationsReadBackAsWritten) {
  EXPECT_TRUE(rc::check([] {
    const Duration span{*rc::gen::resize(100, rc::gen::inRange<std::int64_t>(0, 3'000'000'000'000))};
    RC_ASSERT(parse_rfc3339(format_time(Time{span})) == Time{span});
    RC_ASSERT(parse_duration(format_duration(span)) == span);
  }));
}

TEST(Property, AnyBytesCanBeStoredInANotice) {
  EXPECT_TRUE(rc::check([](const std::string& bytes) {
    const Notice notice{.description = excerpt(bytes, 40)};
    const json::value annotations = json::object{{"notice.lifeboat.sh/x", store::encode(notice)}};
    Node node;
    store::decode_annotations(JsonView(annotations), node);
    RC_ASSERT(node.notices.at(0).description == notice.description);
    RC_ASSERT(notice.description.size() <= 40U);
  }));
}

TEST(Property, AWatchGivesTheSameEventsHoweverItIsCut) {
  EXPECT_TRUE(rc::check([] {
    std::string_view rest = "{\"type\":\"ADDED\",\"object\":{}}\n\n{\"type\":\"DELETED\",\"object\":{}}\r\n{\"ty";
    Names types;
    kube::WatchStream stream([&types](std::string_view type, JsonView) {
      types.emplace_back(type);
      return Result<>();
    });
    while (!rest.empty()) {
      const auto piece = rest.substr(0, static_cast<std::size_t>(between(1, 40)));
      RC_ASSERT(stream.feed(piece).has_value());
      rest.remove_prefix(piece.size());
    }
    RC_ASSERT(types == (Names{"ADDED", "DELETED"}));
  }));
}

}  // namespace
}  // namespace lifeboat

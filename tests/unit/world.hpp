#pragma once

#include <algorithm>
#include <deque>
#include <string>
#include <vector>

#include "app/arguments.hpp"
#include "core/stages/plan.hpp"

namespace lifeboat {

constexpr Time t0 = std::chrono::sys_days{std::chrono::year{2026} / 3 / 4} + 10h;

using Names = std::vector<std::string>;

// One node and its pods, on the default policy, for driving plan() by hand.
struct World {
  EvacuatorPolicy policy = app::parse_settings({}, {}).value().policy;
  Node node{.name = "n", .boot_id = "boot-1", .created = t0 - 24h, .readiness = Readiness::Ready};
  std::deque<Pod> pods;
  std::optional<std::vector<Budget>> budgets;
  std::optional<Names> volumes = Names{};
  RemovalHistory history;

  Notice& notice(NoticeKind kind, std::optional<Time> deadline = std::nullopt) {
    return node.notices.emplace_back(Notice{.name = "notice-" + std::to_string(node.notices.size()),
                                            .kind = kind,
                                            .seen = t0,
                                            .start = kind == NoticeKind::ScheduledEvent ? deadline : std::nullopt,
                                            .deadline = deadline});
  }

  Pod& pod(const std::string& name, Seconds grace = 30s) {
    return pods.emplace_back(Pod{.namespace_name = "ns",
                                 .name = name,
                                 .uid = name,
                                 .created = t0 - 1h,
                                 .grace = grace,
                                 .is_safe_to_evict = true,
                                 .ready = true});
  }

  void answer(const std::string& name, Outcome outcome, Time when, Method method = Method::Evict) {
    Attempts& attempts = history.pods[name].of(method);
    attempts.send(attempts.grace, when);
    attempts.finish(outcome, "the answer", when);
  }

  [[nodiscard]] PodSnapshot workload() const {
    PodSnapshot made{.history = &history};
    for (const Pod& each : pods) {
      made.pods.push_back(&each);
    }
    if (budgets) {
      auto& known = made.budgets["ns"];
      for (const Budget& each : *budgets) {
        known.push_back(&each);
      }
    }
    return made;
  }

  // Plans, and stores the resulting node.
  Plan step(Time now) {
    Plan made = plan({.node = node, .progress = node.progress(), .workload = workload(), .attached_volumes = volumes},
                     policy, now);
    node = made.node;
    return made;
  }

  // As "evict a", "delete b".
  Names steps(Time now) {
    Names described;
    for (const PodStep& each : step(now).pods.steps) {
      described.push_back((each.method == Method::Evict ? "evict " : "delete ") + each.pod->name);
    }
    std::ranges::sort(described);
    return described;
  }
};

}  // namespace lifeboat

#include <algorithm>
#include <set>

#include "core/model/share.hpp"
#include "kube/discovered_cache.hpp"
#include "providers/machine_api/guard.hpp"
#include "providers/machine_api/platform.hpp"

namespace lifeboat::providers {
namespace {

constexpr std::string_view pool_label = "karpenter.sh/nodepool";

// A budget of 0 that covers repair.
struct Freeze {
  std::string schedule;  // Empty for always.
  Duration length{};

  // One that cannot be read holds, as it does for Karpenter.
  [[nodiscard]] bool holds(Time now) const {
    return schedule.empty() || has_fired_within(schedule, length, now).value_or(true);
  }
};

struct NodePool {
  std::string name;
  std::string resource_version;
  std::vector<Freeze> freezes;
};

NodePool decode_node_pool(JsonView object) {
  NodePool pool = kube::with_metadata(object, NodePool{});
  for (const JsonView budget : object["spec"]["disruption"]["budgets"].items()) {
    const auto share = Share::parse(budget["nodes"].text());
    const std::vector<std::string> reasons = budget["reasons"].texts();
    if ((share ? share->amount == 0 : budget["nodes"].integer() == 0) &&
        (reasons.empty() || std::ranges::count(reasons, "Unhealthy") > 0)) {
      pool.freezes.push_back({.schedule = budget["schedule"].text(),
                              .length = parse_duration(budget["duration"].text()).value_or(longest_duration)});
    }
  }
  return pool;
}

class BudgetGuard final : public Guard {
 public:
  BudgetGuard(const Services& services, const Needs& needs)
      : client_(services.client),
        on_change_(needs.on_change),
        pools_(services.client, services.log, {.what = "the NodePools", .resource = karpenter().related("nodepools")},
               decode_node_pool),
        subscription_(pools_.subscribe([this](const NodePool* changed) {
          if (changed != nullptr) {
            judge(changed->name);
          } else {
            on_change_();
          }
        })),
        tasks_(services.loop) {
    tasks_.spawn(follow_clock());
  }

  [[nodiscard]] bool is_awaited() const override { return pools_.is_awaited(); }
  void rediscover() override { pools_.rediscover(); }

  [[nodiscard]] std::optional<Hold> hold_on_repair(const Node& node, const Machine* machine) const override {
    auto pool = node.labels.find(pool_label);
    if (!pool && machine != nullptr) {
      pool = machine->labels.find(pool_label);
    }
    if (!pool) {
      return std::nullopt;
    }
    if (frozen_.contains(*pool)) {
      return Hold{HoldReason::PlatformBusy, fmt::format("the disruption budget of NodePool {} is 0", *pool)};
    }
    return hold_if_unreadable(pools_.read_error());
  }

 private:
  void judge(const std::string& name) {
    const NodePool* pool = pools_.find(name);
    const bool is_frozen = pool != nullptr && std::ranges::any_of(pool->freezes, [this](const Freeze& each) {
                             return each.holds(client_.now());
                           });
    if (is_frozen ? frozen_.insert(name).second : frozen_.erase(name) > 0) {
      on_change_();
    }
  }

  // Schedules change on the minute.
  Task<> follow_clock() {
    for (;;) {
      co_await client_.loop().sleep(1min - (client_.now().time_since_epoch() % 1min));
      for (const auto& [name, pool] : pools_.items()) {
        judge(name);
      }
    }
  }

  kube::Client& client_;
  std::function<void()> on_change_;
  std::set<std::string, std::less<>> frozen_;
  kube::DiscoveredCache<NodePool> pools_;
  Listeners<NodePool>::Subscription subscription_;
  TaskGroup tasks_;
};

}  // namespace

std::unique_ptr<Guard> make_budget_guard(const Services& services, const Guard::Needs& needs) {
  return needs.repairs ? std::make_unique<BudgetGuard>(services, needs) : nullptr;
}

}  // namespace lifeboat::providers

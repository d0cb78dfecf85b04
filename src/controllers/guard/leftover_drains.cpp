#include "controllers/guard/external_drains.hpp"
#include "engine/pods/sweeps.hpp"
#include "kube/requests.hpp"
#include "store/external_drain.hpp"

namespace lifeboat::guard {
namespace {

class LeftoverDrains : NonCopyable {
 public:
  LeftoverDrains(const engine::Services& services, const Log& log)
      : services_(services),
        failures_(services.loop, log, "end what the eviction guard has left on a Node"),
        subscription_(services.nodes.subscribe_to_items(std::bind_front(&LeftoverDrains::add, this))) {
    std::ranges::for_each(services.nodes.items(), [this](const auto& entry) { add(entry.second); });
  }

 private:
  void add(const Node& node) {
    if (node.external_drain) {
      work_.add(node.name);
    }
  }

  Task<WorkQueue::Pass> close(std::string node_name) {
    const Node* node = services_.nodes.find(node_name);
    if (node == nullptr || !node->external_drain) {
      co_return std::nullopt;
    }
    RequeueClock clock(services_.client.now());
    const auto patch = store::patch_external_drain(*node, close_external_drain(*node->external_drain, *node, clock));
    if (!patch || !services_.effects.permit("end what the eviction guard has left", {{"node_name", node_name}})) {
      co_return clock.next() ? WorkQueue::Pass(*clock.next() - clock.now()) : std::nullopt;
    }
    if (has_told_pods_to_leave(*node) &&
        !failures_.note(co_await engine::remove_leave_by(services_.client, services_.effects, {node_name}))) {
      co_return fail("its pods still have leave-by");
    }
    const auto reply = kube::ignore_not_found(co_await services_.client.call(*patch));
    if (reply || reply.error().code != 409) {
      failures_.note(reply);
    }
    co_return reply ? WorkQueue::Pass() : fail("{}", reply.error().text());
  }

  engine::Services services_;
  FailureLog failures_;
  WorkQueue work_{services_.loop, 8, std::bind_front(&LeftoverDrains::close, this)};
  kube::Cache<Node>::Subscription subscription_;
};

}  // namespace

std::shared_ptr<void> close_external_drains(const engine::Services& services, const Log& log) {
  return std::make_shared<LeftoverDrains>(services, log);
}

}  // namespace lifeboat::guard

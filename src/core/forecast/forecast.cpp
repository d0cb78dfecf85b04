#include "core/forecast/forecast.hpp"

#include <algorithm>
#include <list>
#include <tuple>

#include "core/admission/admission.hpp"
#include "core/admission/order.hpp"
#include "core/forecast/model_drain.hpp"
#include "core/report/tally.hpp"

namespace lifeboat {
namespace {

// In the order given, but those that an earlier run has begun come first.
Rank place_in_line(const Node& node, std::size_t index) {
  return {.deadline = node.is_being_drained() ? Time::min() : Time::max(), .seen = Time{Duration{index}}};
}

NodeProfiles profiles_of(const std::vector<const Node*>& nodes, const ClusterSnapshot& cluster) {
  const std::vector<std::string> names = collect(nodes, &Node::name);
  ProfileBuilder builder({names.begin(), names.end()}, cluster.drain_rules.value_or(std::vector<PodRule>{}));
  for (const std::string& name : names) {
    for (const Pod* pod : cluster.pods_on(name)) {
      builder.add(*pod, cluster.budgets_of(*pod));
    }
  }
  return std::move(builder).finish();
}

// Takes nodes through their drains, as `lifeboat drain` would, and goes on past one that does not finish or settle.
class ModelPool {
 public:
  ModelPool(const std::vector<const Node*>& nodes, const ForecastRequest& request,
            const std::map<std::string, std::size_t>& group_sizes, ModelCluster& cluster)
      : request_(&request), group_sizes_(&group_sizes), cluster_(&cluster), began_(cluster.now()) {
    if (nodes.size() > 1) {
      profiles_ = profiles_of(nodes, cluster.snapshot());
    }
    for (const Node* node : nodes) {
      cluster.mark_as_leaving(node->name);
      // Control-plane nodes have a line of their own, since they wait for more than their group.
      lines_[node->is_control_plane() ? "/" + node->name : group_of(*node, request.limits.group_labels)].push_back(
          {.node = node,
           .state = {.phase = DrainState::Phase::Waiting, .rank = place_in_line(*node, waiting_++)},
           .profile = find_value(profiles_, node->name)});
    }
    for (auto& [name, line] : lines_) {
      line.sort([](const NodeView& a, const NodeView& b) { return a.state.rank < b.state.rank; });
      std::vector<const NodeView*> order = collect(line, [](const NodeView& each) { return &each; });
      order_by_cost(order, {}, [](const NodeView& a, const NodeView& b) {
        return a.state.rank.deadline == b.state.rank.deadline;
      });
      line = collect<Queue>(order, [](const NodeView* each) { return *each; });
    }
  }

  std::vector<Forecast> run() {
    for (std::size_t freed = waiting_; waiting_ > 0 || !running_.empty();) {
      if (freed > 0) {
        start_more(freed);
      }
      work();
      freed = running_.remove_if([this](Running& each) {
        if (each.drain->is_over()) {
          each.drain->forecast.starts_after = forecasts_[each.turn].starts_after;
          forecasts_[each.turn] = std::move(each.drain->forecast);
        }
        return each.drain->is_over();
      });
      if (freed == 0) {
        move_on();
      }
    }
    while (const auto next = cluster_->next_change()) {
      cluster_->move_on_to(*next);
    }
    for (std::size_t turn = 0; turn < forecasts_.size(); ++turn) {
      std::vector<PodForecast>& pods = forecasts_[turn].pods;
      pods.reserve(fates_[turn].size());
      std::ranges::transform(fates_[turn], std::back_inserter(pods), [](const PodForecast* each) { return *each; });
      std::ranges::sort(pods, {}, [](const PodForecast& pod_forecast) {
        return std::tuple(pod_forecast.end == PodForecast::End::Stays,
                          pod_forecast.stopped_after.value_or(Duration::max()), pod_forecast.order,
                          std::string_view(pod_forecast.pod->namespace_name), std::string_view(pod_forecast.pod->name));
      });
    }
    return std::move(forecasts_);
  }

 private:
  using Queue = std::list<NodeView>;
  struct Running {
    const Node* node;
    std::size_t turn;
    std::unique_ptr<ModelDrain> drain;
  };

  // No more of a line can go than slots were freed, and asking about all that wait each time would be quadratic.
  void start_more(std::size_t freed) {
    ClusterView fleet{.group_sizes = *group_sizes_};
    for (const Running& each : running_) {
      fleet.nodes.push_back({.node = each.node,
                             .state = {.phase = DrainState::Phase::Draining},
                             .profile = find_value(profiles_, each.node->name)});
    }
    std::map<std::string, std::pair<Queue*, Queue::iterator>> asking;
    for (auto& [name, line] : lines_) {
      auto each = line.begin();
      for (std::size_t count = 0; count < freed + lookahead && each != line.end(); ++count, ++each) {
        fleet.nodes.push_back(*each);
        asking[each->node->name] = {&line, each};
      }
    }
    for (const std::string& name : admit(fleet, request_->limits).drains) {
      const auto [line, place] = asking.at(name);
      auto drain = std::make_unique<ModelDrain>(*place->node, *request_, *cluster_);
      fates_.push_back(drain->pods);
      running_.push_back({place->node, forecasts_.size(), std::move(drain)});
      forecasts_.push_back({.starts_after = cluster_->now() - began_});
      line->erase(place);
      --waiting_;
    }
  }

  // The drains take turns, as real ones run side by side. One may wait for a pod that another detaches.
  void work() {
    constexpr int max_rounds = 1000;
    std::vector<ModelDrain*> due;
    std::optional<std::size_t> detachments;
    for (int round = 0; round < max_rounds && (!due.empty() || detachments != cluster_->detachments()); ++round) {
      if (std::exchange(detachments, cluster_->detachments()) != cluster_->detachments()) {
        due = collect(running_, [](const Running& each) { return each.drain.get(); });
      }
      std::erase_if(due, [](ModelDrain* each) { return !each->is_due() || !each->plan_once(); });
    }
    std::ranges::for_each(running_, [](Running& each) { each.drain->end_moment(); });
  }

  void move_on() {
    Earliest next;
    next.offer(cluster_->next_change());
    std::ranges::for_each(running_, [&](const Running& each) { next.offer(each.drain->next_look()); });
    assert_that(!running_.empty(), "a pool with no drain under way has a slot for one");
    cluster_->move_on_to(next.get().value_or(cluster_->now()));
  }

  const ForecastRequest* request_;
  const std::map<std::string, std::size_t>* group_sizes_;
  ModelCluster* cluster_;
  Time began_;
  std::size_t waiting_ = 0;
  NodeProfiles profiles_;
  std::map<std::string, Queue> lines_;
  std::list<Running> running_;
  std::vector<Forecast> forecasts_;
  std::vector<std::vector<const PodForecast*>> fates_;
};

void add_up(PoolForecast& pool, const ClusterSnapshot& cluster) {
  pool.total = 0s;
  for (const Forecast& each : pool.nodes) {
    pool.total = pool.total && each.settled_after
                     ? std::optional(std::max(*pool.total, each.starts_after + *each.settled_after))
                     : std::nullopt;
    for (const PodForecast& pod_forecast : each.pods) {
      if (pod_forecast.placement.kind == Placement::Kind::NoRoom) {
        ++pool.lacking["pods"];
        for (const auto& [name, amount] : cluster.tenant_of(*pod_forecast.pod).needs->requests) {
          pool.lacking[name] += amount;
        }
      }
    }
  }
}

}  // namespace

PoolForecast forecast(const ForecastRequest& request, const ClusterSnapshot& cluster, Time now) {
  Scheduler scheduler(cluster.hosts, cluster.tenants(), cluster.namespaces);
  std::map<std::string, std::size_t> group_sizes;
  for (const Host& host : cluster.hosts) {
    ++group_sizes[group_of(host.node, request.limits.group_labels)];
  }
  std::vector<std::vector<const Node*>> pools;
  for (const Node& node : request.nodes) {
    (request.each_alone || pools.empty() ? pools.emplace_back() : pools.back()).push_back(&node);
  }
  PoolForecast pool;
  std::map<const void*, WorkloadForecast> workloads;
  for (const std::vector<const Node*>& nodes : pools) {
    scheduler.rewind();
    ModelCluster model(cluster, scheduler, now);
    for (Forecast& each : ModelPool(nodes, request, group_sizes, model).run()) {
      for (PodForecast& pod : each.pods) {
        pod.competes_for_room = scheduler.is_contested(pod.placement.node);
      }
      pool.nodes.push_back(std::move(each));
    }
    model.add_workloads(workloads);
  }
  for (auto& [key, workload] : workloads) {
    pool.workloads.push_back(std::move(workload));
  }
  std::ranges::sort(pool.workloads, {},
                    [](const WorkloadForecast& each) { return std::tie(each.namespace_name, each.workload); });
  if (!request.each_alone) {
    add_up(pool, cluster);
  }
  return pool;
}

}  // namespace lifeboat

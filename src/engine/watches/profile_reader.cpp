#include "engine/watches/profile_reader.hpp"

#include "core/fit/budget_index.hpp"
#include "engine/watches/drain_rule_watch.hpp"
#include "kube/paging.hpp"
#include "store/objects.hpp"

namespace lifeboat::engine {
namespace {

constexpr Duration longest_wait = 5s;
constexpr Duration time_between_looks = 50ms;
constexpr Duration shortest_life = 1min;
constexpr int rest_per_read = 20;

}  // namespace

bool ProfileReader::is_ready_for(const std::vector<std::string>& node_names, RequeueClock& clock) {
  const Instant now = services_.loop.now();
  const bool has_all =
      std::ranges::all_of(node_names, [this](const std::string& each) { return asked_.contains(each); });
  if (node_names.size() < 2 || (has_all && now < expires_ && tasks_.size() == 0)) {
    return true;
  }
  if (tasks_.size() == 0) {
    // The nodes that have begun stay, since the next ones are chosen by what they share with those.
    std::erase_if(asked_, [this, now](const std::string& name) {
      const Node* node = services_.nodes.find(name);
      return node == nullptr || (now >= expires_ && !node->is_being_drained());
    });
    asked_.insert(node_names.begin(), node_names.end());
    began_ = now;
    tasks_.spawn(retry_on_exception(services_.loop, "the order of nodes", [this] { return read(asked_); }));
  }
  clock.requeue_after(time_between_looks);
  return now >= began_ + longest_wait;
}

Task<> ProfileReader::read(std::set<std::string> node_names) {
  // Without them the nodes go in their usual order. Whatever keeps this from reading pods is reported by the drain.
  profiles_ = (co_await list(std::move(node_names))).value_or(NodeProfiles{});
  const Instant now = services_.loop.now();
  expires_ = now + std::max<Instant::duration>(shortest_life, rest_per_read * (now - began_));
  on_read_();
}

Task<kube::ApiResult<NodeProfiles>> ProfileReader::list(std::set<std::string> node_names) {
  kube::Client& client = services_.client;
  std::map<std::string, std::vector<Budget>> budgets;  // By namespace.
  std::map<std::string, BudgetIndex> indexes;
  co_await kube::list_objects(client, {.path = "/apis/policy/v1/poddisruptionbudgets"}, [&](JsonView object) {
    budgets[object["metadata"]["namespace"].text()].push_back(store::decode_budget(object));
  });
  ProfileBuilder builder(node_names, services_.caches.drain_rules()->rules().value_or(std::vector<PodRule>{}));
  const auto take = [&](JsonView object) {
    if (!node_names.contains(object["spec"]["nodeName"].text())) {
      return;
    }
    const Pod pod = store::decode_pod(object);
    builder.add(pod, indexes.try_emplace(pod.namespace_name, budgets[pod.namespace_name]).first->second.covering(pod));
  };
  for (kube::Query& query : store::pods_on_any_of(node_names)) {
    query.start_from_cache = true;
    CO_RETURN_IF_ERROR(co_await kube::list_objects(client, query, take));
  }
  co_return std::move(builder).finish();
}

}  // namespace lifeboat::engine

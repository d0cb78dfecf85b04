#include "engine/watches/preemption_check.hpp"

#include <deque>

#include "kube/paging.hpp"
#include "runtime/backoff.hpp"
#include "runtime/supervise.hpp"
#include "store/needs.hpp"
#include "store/objects.hpp"
#include "store/placeholder.hpp"

namespace lifeboat::engine {
namespace {

constexpr std::size_t max_hosts = 64;
constexpr std::size_t max_placeholders = 1000;
constexpr int rest_per_check = 20;

std::int64_t priority_of(JsonView pod) { return pod["spec"]["priority"].integer().value_or(0); }

// To count any pod of lower priority would trade the wait for a node against that pod's outage.
bool is_expendable(JsonView pod) {
  const auto is_pause = [](JsonView container) {
    const std::string image = container["image"].text();
    return std::string_view(image).substr(image.rfind('/') + 1).starts_with("pause");
  };
  return !pod["metadata"]["labels"][store::placeholder_label].exists() &&
         (priority_of(pod) < 0 || std::ranges::all_of(pod["spec"]["containers"].items(), is_pause));
}

}  // namespace

PreemptionCheck::PreemptionCheck(kube::Client& client) : client_(client) {
  tasks_.spawn(retry_on_exception(client.loop(), "the check for spare room", [this] { return run(); }));
}

Task<> PreemptionCheck::run() {
  Loop& loop = client_.loop();
  for (Backoff pauses(2s, 1min);;) {
    const Instant began = loop.now();
    if (auto found = co_await check(); found && *found != with_room_) {
      with_room_ = std::move(*found);
      pauses.reset();
      notify(nullptr);
    }
    co_await loop.sleep_until(loop.now() +
                              std::max<Instant::duration>(pauses.next(loop), rest_per_check * (loop.now() - began)));
  }
}

// Only the nodes that have such pods are read whole, so that a large cluster need not be held in memory.
Task<kube::ApiResult<std::set<std::string>>> PreemptionCheck::check() {
  std::vector<Candidate> unplaced;
  std::deque<Candidate> tenants;
  std::map<std::string, std::int64_t> highest_expendable;  // By node.
  const auto sort_out = [&](JsonView object) {
    const std::string node_name = object["spec"]["nodeName"].text();
    const auto priority = parse_integer(object["metadata"]["annotations"][store::placeholder_priority_key].text());
    if (!node_name.empty() && is_expendable(object) && highest_expendable.size() < max_hosts) {
      std::int64_t& highest = highest_expendable.try_emplace(node_name, priority_of(object)).first->second;
      highest = std::max(highest, priority_of(object));
    } else if (node_name.empty() && priority && unplaced.size() < max_placeholders) {
      unplaced.push_back({store::decode_pod(object), store::decode_needs(object),
                          store::decode_placeholder(object).pod_uid, *priority});
    } else if (const std::string nominated = object["status"]["nominatedNodeName"].text();
               node_name.empty() && !nominated.empty() && tenants.size() < max_placeholders) {
      tenants.emplace_back(store::decode_pod(object), store::decode_needs(object)).pod.node_name = nominated;
    }
  };
  CO_RETURN_IF_ERROR(
      co_await kube::list_objects(client_, {.path = "/api/v1/pods", .start_from_cache = true}, sort_out));

  std::vector<Host> hosts;
  for (const auto& [name, highest] : highest_expendable) {
    const auto node = co_await client_.call({.path = kube::path_of("v1", "", "nodes", name)});
    CO_RETURN_IF_ERROR(kube::ignore_not_found(node));
    if (node) {
      hosts.push_back(
          {store::decode_node(JsonView(*node)), store::decode_resources(JsonView(*node)["status"]["allocatable"])});
    }
    CO_RETURN_IF_ERROR(co_await kube::list_objects(client_, store::pods_on(name), [&](JsonView object) {
      if (!is_expendable(object)) {
        tenants.emplace_back(store::decode_pod(object), store::decode_needs(object));
      }
    }));
  }
  // Those that have been promised room keep it.
  std::ranges::sort(unplaced, {},
                    [this](const Candidate& each) { return std::pair(!has_room_for(each.for_uid), each.for_uid); });
  const auto scheduled = [](const Candidate& each) { return ScheduledPod{&each.pod, &each.needs}; };
  std::vector<ScheduledPod> all = collect(tenants, scheduled);
  append(all, collect(unplaced, scheduled));
  const NamespaceLabels namespaces;
  Scheduler scheduler(hosts, all, namespaces);
  std::set<std::string> with_room;
  for (const Candidate& each : unplaced) {
    if (const Placement place = scheduler.find_place(scheduled(each));
        place.kind == Placement::Kind::Node && each.for_priority > highest_expendable.at(place.node)) {
      scheduler.count(scheduled(each), place.node, 1, 1);
      with_room.insert(each.for_uid);
    }
  }
  co_return with_room;
}

}  // namespace lifeboat::engine

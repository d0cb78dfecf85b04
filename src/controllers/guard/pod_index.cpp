#include "controllers/guard/pod_index.hpp"

#include <boost/container_hash/hash.hpp>
#include <tuple>

#include "store/objects.hpp"

namespace lifeboat::guard {
namespace {

// Time enough for a new leader to be elected, and to see what left while there was none.
constexpr Duration life_of_departure = 1min;
constexpr std::size_t max_departures = 5000;

}  // namespace

PodIndex::PodIndex(kube::Client& client, const Log& log, std::function<bool(const std::string&)> is_of_interest)
    : client_(client),
      is_of_interest_(std::move(is_of_interest)),
      pods_(client, log, {.what = "the pods", .path = "/api/v1/pods", .poll_interval = 1min},
            std::bind_front(&PodIndex::decode, this)),
      subscription_(pods_.subscribe_to_items(std::bind_front(&PodIndex::on_change, this))) {
  tasks_.spawn(free_memory());
}

PodIndex::CompactPod PodIndex::decode(JsonView object) {
  Pod pod = store::decode_pod(object);
  CompactPod compact{.name = std::exchange(pod.name, {}),
                     .resource_version = std::exchange(pod.resource_version, {}),
                     .uid = std::exchange(pod.uid, {}),
                     .node_name = std::exchange(pod.node_name, {}),
                     .created = std::exchange(pod.created, {}),
                     .started = std::exchange(pod.started, {}),
                     .ready_since = std::exchange(pod.ready_since, {})};
  std::weak_ptr<const Pod>& known = commons_[boost::hash_value(
      std::tuple(pod.labels.hash(), pod.namespace_name, pod.owner_uid, pod.why_unready, pod.is_living()))];
  compact.common = known.lock();
  if (!compact.common || *compact.common != pod) {
    known = compact.common = std::make_shared<const Pod>(std::move(pod));
  }
  return compact;
}

Pod PodIndex::combine(const CompactPod& own, const Pod& common) {
  Pod pod = common;
  pod.name = own.name;
  pod.resource_version = own.resource_version;
  pod.uid = own.uid;
  pod.node_name = own.node_name;
  pod.created = own.created;
  pod.started = own.started;
  pod.ready_since = own.ready_since;
  return pod;
}

const Pod* PodIndex::whole_of(const CompactPod* pod) const {
  if (const Pod* known = find_value(wholes_, pod); known != nullptr || pod == nullptr) {
    return known;
  }
  return &wholes_.emplace(pod, combine(*pod, *pod->common)).first->second;
}

const Pod* PodIndex::find(const std::string& full_name) const { return whole_of(pods_.find(full_name)); }

std::vector<const Pod*> PodIndex::on_node(const std::string& node_name) const {
  return collect(value_at(by_node_, node_name), std::bind_front(&PodIndex::whole_of, this));
}

std::vector<const Pod*> PodIndex::of_workload(const WorkloadId& id) const {
  return collect(value_at(by_workload_, id.text()), std::bind_front(&PodIndex::whole_of, this));
}

std::vector<Departure> PodIndex::departures_from(const std::string& node_name) const {
  const auto [first, end] = departures_.equal_range(node_name);
  std::vector<Departure> found;
  std::for_each(first, end, [&](const auto& entry) { found.push_back(entry.second); });
  return found;
}

void PodIndex::on_change(const CompactPod& changed) {
  const bool is_present = pods_.find(changed.common->namespace_name + "/" + changed.name) == &changed;
  wholes_.erase(&changed);
  const auto id = workload_id_of(*changed.common);
  const std::string workload = id ? id->text() : "";
  const auto [entry, is_new] = places_.try_emplace(&changed, nullptr, by_node_.end(), by_workload_.end());
  Place& place = entry->second;
  if (!is_new && place.common->is_living() && (!is_present || changed.common->deletion)) {
    note_departure(changed, place);
  }
  // An empty key takes the pod out.
  const auto file = [&](Index& index, Index::iterator& at, const std::string& key) {
    if (at != index.end() && at->first != key) {
      std::erase(at->second, &changed);
      if (at->second.empty()) {
        index.erase(at);
      }
      at = index.end();
    }
    if (at == index.end() && !key.empty()) {
      at = index.try_emplace(key).first;
      at->second.push_back(&changed);
    }
  };
  file(by_node_, place.node, is_present ? changed.node_name : "");
  file(by_workload_, place.workload, is_present ? workload : "");
  place.common = changed.common;
  if (!is_present) {
    places_.erase(entry);
  }
  const Change change{changed.node_name, workload};
  changes.notify(&change);
}

void PodIndex::note_departure(const CompactPod& pod, const Place& before) {
  if (before.common->from_daemon_set || before.common->mirror || !is_of_interest_(pod.node_name)) {
    return;
  }
  const bool does_another_serve = before.workload != by_workload_.end() &&
                                  std::ranges::any_of(before.workload->second, [&](const CompactPod* each) {
                                    return each != &pod && each->common->is_serving();
                                  });
  Departure departure{.pod = combine(pod, *before.common),
                      .time = client_.now(),
                      .grace = pod.common->deletion ? pod.common->deletion->grace : pod.common->grace,
                      .was_last_serving = before.common->is_serving() && !does_another_serve};
  departures_by_age_.push_back(departures_.emplace(pod.node_name, std::move(departure)));
  forget_old_departures();
}

void PodIndex::forget_old_departures() {
  while (!departures_by_age_.empty() && (departures_by_age_.size() > max_departures ||
                                         departures_by_age_.front()->second.time + life_of_departure < client_.now())) {
    departures_.erase(departures_by_age_.front());
    departures_by_age_.pop_front();
  }
}

Task<> PodIndex::free_memory() {
  for (std::size_t commons_kept = 0;;) {
    co_await client_.loop().sleep(2s);
    wholes_ = {};
    forget_old_departures();
    if (commons_.size() > commons_kept + (commons_kept / 4)) {
      std::erase_if(commons_, [](const auto& entry) { return entry.second.expired(); });
      commons_kept = commons_.size();
    }
  }
}

}  // namespace lifeboat::guard

#include "engine/watches/workload_sources.hpp"

#include "engine/watches/share.hpp"
#include "kube/requests.hpp"
#include "store/objects.hpp"

namespace lifeboat::engine {
namespace {

// Beyond so many namespaces, one watch of the whole cluster's owners is cheaper.
constexpr std::size_t max_namespace_watches = 32;
// The selector is part of a URL.
constexpr std::size_t max_batch_size = 128;
// The server goes through all of a namespace's pods for each list, and through all of its watches for each change.
constexpr std::size_t max_selecting_watches = 8;
constexpr Duration time_to_gather = 2ms;
// Owners that are read one by one become known one by one.
constexpr Duration time_between_batches = 100ms;

template <auto IdOf>
std::string key_by(const Pod& pod) {
  const auto id = IdOf(pod);
  return id ? id->text() : "";
}

WorkloadSources::NamedService decode_named_service(JsonView object) {
  Service service = store::decode_service(object);
  if (!service.selector.contains(hash_label)) {
    service = {};
  }
  return kube::with_metadata(object, WorkloadSources::NamedService{.service = std::move(service)});
}

}  // namespace

std::shared_ptr<ByNode<Workload>> WorkloadSources::owners(const store::WorkloadKind& kind, const WorkloadId& id) {
  auto& scopes = owners_[std::string(kind.kind)];
  // A namespace keeps its finished Jobs, often thousands, and few of them have a pod on any node.
  std::string scope = id.is_job() ? id.text() : id.namespace_name;
  if (!id.is_job() && value_at(scopes, scope).expired()) {
    std::erase_if(scopes, [](const auto& entry) { return entry.second.expired(); });
    scope = scopes.contains("") || scopes.size() >= max_namespace_watches ? "" : scope;
  }
  const kube::Query query{.what = fmt::format("the {}s", kind.kind),
                          .path = kube::path_of(kind.api_version, scope.empty() ? "" : id.namespace_name, kind.plural),
                          .only_name = id.is_job() ? id.name : "",
                          .idle_poll_interval = 1s};
  return share(scopes, scope, client_, log_, query, kind.decode, &Workload::full_name);
}

std::shared_ptr<kube::Cache<WorkloadSources::NamedService>> WorkloadSources::services(
    const std::string& namespace_name) {
  const kube::Query query{.what = "the Services",
                          .path = kube::path_of("v1", namespace_name, "services"),
                          .start_from_cache = true,
                          .poll_interval = 1min};
  return share(services_, namespace_name, client_, log_.at_debug_level(), query, decode_named_service);
}

void WorkloadSources::request_replicas(const WorkloadId& id, const std::vector<Requirement>& selector,
                                       const std::shared_ptr<Receiver>& receiver) {
  std::map<std::string, std::set<std::string>> values;
  for (const Requirement& term : selector) {
    // A pod that is being replaced has lost its hash.
    if (term.op == Requirement::Operator::In && term.key != hash_label) {
      values[term.key].insert(term.values.begin(), term.values.end());
    }
  }
  if (batches_.empty()) {
    tasks_.spawn(start_batches());
  }
  std::vector<Batch>& line =
      batches_[{id.namespace_name, id.is_gang(), collect(values, [](const auto& entry) { return entry.first; })}];
  Batch& batch = line.empty() || line.back().receivers.size() >= max_batch_size ? line.emplace_back() : line.back();
  for (auto& [key, more] : values) {
    batch.values[key].merge(more);
  }
  batch.receivers.push_back(receiver);
}

Task<> WorkloadSources::start_batches() {
  Loop& loop = client_.loop();
  co_await loop.sleep_until(
      std::max(loop.now() + time_to_gather, polled_owners > 1 ? last_batches_ + time_between_batches : Instant{}));
  last_batches_ = loop.now();
  std::erase_if(selected_, [](const auto& entry) { return entry.second.expired(); });
  for (const auto& [key, line] : std::exchange(batches_, {})) {
    for (const Batch& batch : line) {
      const Replicas replicas = watch_for(key, batch);
      for (const auto& each : batch.receivers) {
        if (const auto receiver = each.lock()) {
          (*receiver)(replicas);
        }
      }
    }
  }
}

WorkloadSources::Replicas WorkloadSources::watch_for(const BatchKey& key, const Batch& batch) {
  const auto key_of = key.is_of_gangs ? key_by<gang_id_of> : key_by<workload_id_of>;
  if (const auto all = pods_of_storm_ && !key.is_of_gangs ? pods_of_storm_() : nullptr) {
    if (Replicas known = whole_cluster_.lock(); known && known->shared_cache() == all->shared_cache()) {
      return known;
    }
    whole_cluster_.reset();
    return share(whole_cluster_, all->shared_cache(), key_of);
  }
  kube::Query query{
      .what = "the workloads' pods", .path = kube::path_of("v1", key.namespace_name, "pods"), .idle_poll_interval = 1s};
  const BatchKey whole{.namespace_name = key.namespace_name, .is_of_gangs = key.is_of_gangs};
  if (batch.values.empty() || !value_at(whole_namespaces_, whole).expired() ||
      selected_.count(key.namespace_name) >= max_selecting_watches) {
    return share(whole_namespaces_, whole, client_, log_, query, store::decode_pod, key_of);
  }
  query.label_selector = store::encode_selector(collect(batch.values, [](const auto& entry) {
    return Requirement{.key = entry.first, .values = {entry.second.begin(), entry.second.end()}};
  }));
  Replicas replicas = std::make_shared<ByNode<Pod>>(client_, log_, query, store::decode_pod, key_of);
  selected_.emplace(key.namespace_name, replicas);
  return replicas;
}

}  // namespace lifeboat::engine

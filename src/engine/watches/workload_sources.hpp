#pragma once

#include <map>
#include <memory>
#include <string>

#include "core/pods/workload.hpp"
#include "engine/watches/by_node.hpp"
#include "store/workloads.hpp"

// A full node has a hundred workloads, and a storm thousands. A list and a watch for each would cost the API server
// more than the evictions do, so they share: for a namespace, one watch of each kind of owner and a few of pods. In a
// storm they use the drains' watch of all pods.
namespace lifeboat::engine {

class WorkloadSources : NonCopyable {
 public:
  using Replicas = std::shared_ptr<ByNode<Pod>>;  // By WorkloadId::text().
  // It is called from the loop, if it is still held by then.
  using Receiver = std::function<void(Replicas)>;

  struct NamedService {
    std::string name;
    std::string resource_version;
    Service service;
  };

  // `pods_of_storm` gives null if there is no storm.
  WorkloadSources(kube::Client& client, Log log, std::function<std::shared_ptr<ByNode<Pod>>()> pods_of_storm = {})
      : client_(client), log_(std::move(log)), pods_of_storm_(std::move(pods_of_storm)) {}

  [[nodiscard]] kube::Client& client() const { return client_; }
  [[nodiscard]] store::OwnerReader& owner_reader() { return owner_reader_; }
  // By "namespace/name".
  std::shared_ptr<ByNode<Workload>> owners(const store::WorkloadKind& kind, const WorkloadId& id);
  std::shared_ptr<kube::Cache<NamedService>> services(const std::string& namespace_name);
  // Those that are asked for at about the same time share a watch, whose selector takes in all of theirs.
  void request_replicas(const WorkloadId& id, const std::vector<Requirement>& selector,
                        const std::shared_ptr<Receiver>& receiver);

  std::int64_t polled_owners = 0;

 private:
  // One namespace's workloads whose selectors have the same keys.
  struct BatchKey {
    std::string namespace_name;
    bool is_of_gangs = false;
    std::vector<std::string> labels;

    auto operator<=>(const BatchKey&) const = default;
  };
  struct Batch {
    std::map<std::string, std::set<std::string>> values;
    std::vector<std::weak_ptr<Receiver>> receivers;
  };

  Task<> start_batches();
  Replicas watch_for(const BatchKey& key, const Batch& batch);

  kube::Client& client_;
  Log log_;
  std::map<std::string, std::map<std::string, std::weak_ptr<ByNode<Workload>>>> owners_;  // By kind, and by scope.
  std::map<std::string, std::weak_ptr<kube::Cache<NamedService>>> services_;
  std::function<std::shared_ptr<ByNode<Pod>>()> pods_of_storm_;
  store::OwnerReader owner_reader_{client_};
  std::weak_ptr<ByNode<Pod>> whole_cluster_;
  std::map<BatchKey, std::weak_ptr<ByNode<Pod>>> whole_namespaces_;
  std::multimap<std::string, std::weak_ptr<ByNode<Pod>>> selected_;  // By namespace.
  Instant last_batches_;
  std::map<BatchKey, std::vector<Batch>> batches_;
  TaskGroup tasks_{client_.loop()};
};

}  // namespace lifeboat::engine

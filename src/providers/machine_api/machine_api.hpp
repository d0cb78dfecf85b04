#pragma once

#include <string>
#include <vector>

#include "kube/discovered_cache.hpp"
#include "providers/base/provider.hpp"
#include "providers/base/services.hpp"
#include "providers/machine_api/platform.hpp"
#include "runtime/index.hpp"

namespace lifeboat::providers {

// One platform's machines: follows them, and indexes this cluster's by node.
class MachineApi final : public Provider, public Listeners<Machine> {
 public:
  // If it `is_expected`, its absence is a fault.
  MachineApi(const Services& services, const Platform& platform, bool is_expected);

  [[nodiscard]] std::string_view name() const override { return platform_.name; }
  [[nodiscard]] std::vector<Ownership> claims_on(const Node& node) const override;
  Task<StepCheck> confirm(StepRequest request) override;
  Task<Result<>> take_step(StepRequest request) override;
  Task<Power> power_of(Node node) override;
  Task<Result<GroupSize>> group_size(NodeRecord replaced) override;

  [[nodiscard]] const Platform& platform() const { return platform_; }
  // It has other clusters' machines too. The pointers into it hold until the loop next runs.
  [[nodiscard]] const kube::DiscoveredCache<Machine>& machines() const { return cache_; }
  [[nodiscard]] bool is_ours(const Machine& machine) const { return is_in_scope(platform_, machine, services_.scope); }
  // Not empty while it has the machines of several clusters, and has not been told which is this one.
  [[nodiscard]] const std::string& ambiguity() const { return ambiguity_; }
  [[nodiscard]] std::vector<const Machine*> machines_of(const Node& node) const;
  [[nodiscard]] const Node* node_of(const Machine& machine) const;
  [[nodiscard]] Ownership claim_of(const Machine& machine) const;
  // Those that have no Node here, and have failed or never had one.
  [[nodiscard]] std::vector<const Machine*> nodeless() const;

  // A Machine that has gone counts as done. The reply is taken into the cache.
  Task<kube::ApiResult<>> send(kube::Call call);
  // Reads it from the API server. Returns whether it is still there.
  Task<kube::ApiResult<bool>> refresh(Machine machine);
  // A log line, and an Event on the machine.
  void emit_event(const Machine& machine, const KubeEvent& kube_event) const;
  void rediscover() { cache_.rediscover(); }

 private:
  struct Indexes {
    Index by_node;
    Index by_machine;
    Index by_cluster;
    Index control_planes;
  };

  void on_change(const Machine* changed);
  void check_clusters();
  [[nodiscard]] bool is_named_by(const Machine& machine, const Node& node) const;
  [[nodiscard]] std::string control_plane_problem(const Machine& machine) const;

  Services services_;
  const Platform& platform_;
  kube::Client& client_;
  Indexes indexes_;
  std::optional<kube::Served> served_;
  std::string ambiguity_;
  bool has_warned_of_scope_ = false;
  kube::DiscoveredCache<Machine> cache_;
  Listeners<Machine>::Subscription subscription_;
};

}  // namespace lifeboat::providers

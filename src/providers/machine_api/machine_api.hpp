#pragma once

#include <optional>
#include <string>
#include <vector>

#include "providers/base/provider.hpp"
#include "providers/base/services.hpp"
#include "providers/machine_api/platform.hpp"
#include "runtime/index.hpp"

namespace lifeboat::providers {

// One platform's machines: finds their API, follows them in all namespaces, and indexes them by node.
class MachineApi final : public Provider {
 public:
  // If it `is_expected`, its absence is a fault.
  MachineApi(const Services& services, const Platform& platform, bool is_expected);

  [[nodiscard]] std::string_view name() const override { return platform_.name; }
  [[nodiscard]] std::vector<Ownership> claims_on(const Node& node) const override;
  Task<Result<>> take_step(RepairStep step, Node node, bool pods_remain) override;
  Task<Power> power_of(Node node) override;

  [[nodiscard]] const Platform& platform() const { return platform_; }
  // Whether its machines have been read, or it is known that there are none to be read.
  [[nodiscard]] bool is_settled() const { return cache_ ? cache_->state() != kube::CacheState::Loading : is_absent_; }
  // The pointers hold until the loop next runs.
  [[nodiscard]] const Machine* find(const std::string& key) const { return cache_ ? cache_->find(key) : nullptr; }
  [[nodiscard]] std::vector<const Machine*> machines_of(const Node& node) const;
  [[nodiscard]] const Node* node_of(const Machine& machine) const;
  // As Cache::subscribe.
  [[nodiscard]] Listeners<Machine>::Subscription subscribe(Listeners<Machine>::Listener listener) {
    return listeners_.subscribe(std::move(listener));
  }

  // A Machine that has gone counts as done. The reply is taken into the cache.
  Task<kube::ApiResult<>> send(kube::Call call);
  // The API may have been installed since it was last looked for.
  void look_again() { look_again_.notify(); }

 private:
  Task<> discover();
  void follow(const std::optional<std::string>& version);
  void on_change(const Machine* changed);
  [[nodiscard]] bool is_named_by(const Machine& machine, const Node& node) const;

  Services services_;
  const Platform& platform_;
  bool is_expected_;
  bool is_absent_ = false;
  std::optional<std::string> version_;
  Index by_node_;
  Index by_machine_;
  Listeners<Machine> listeners_;
  std::optional<kube::Cache<Machine>> cache_;
  kube::Cache<Machine>::Subscription subscription_;
  FailureLog discovering_;
  Signal look_again_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::providers

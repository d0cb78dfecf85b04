#include <algorithm>

#include "kube/discovered_cache.hpp"
#include "providers/machine_api/guard.hpp"
#include "store/objects.hpp"

namespace lifeboat::providers {
namespace {

struct ClusterVersion {
  std::string name;
  std::string resource_version;
  bool is_progressing = false;
};

ClusterVersion decode_cluster_version(JsonView object) {
  const bool is_progressing = store::status_of(object["status"]["conditions"], "Progressing") == "True";
  return kube::with_metadata(object, ClusterVersion{.is_progressing = is_progressing});
}

class UpgradeGuard final : public Guard {
 public:
  UpgradeGuard(const Services& services, const Needs& needs)
      : versions_(services.client, services.log,
                  {.what = "the ClusterVersion",
                   .resource = {.group = "config.openshift.io", .versions = {"v1"}, .name = "clusterversions"}},
                  decode_cluster_version),
        subscription_(versions_.subscribe([on_change = needs.on_change](const ClusterVersion*) { on_change(); })) {}

  [[nodiscard]] bool is_awaited() const override { return versions_.is_awaited(); }
  void rediscover() override { versions_.rediscover(); }

  [[nodiscard]] std::optional<Hold> hold_on_repair(const Node& /*node*/, const Machine* /*machine*/) const override {
    if (std::ranges::any_of(versions_.items(), [](const auto& each) { return each.second.is_progressing; })) {
      return Hold{HoldReason::PlatformBusy, "OpenShift is upgrading the cluster"};
    }
    return hold_if_unreadable(versions_.read_error());
  }

 private:
  kube::DiscoveredCache<ClusterVersion> versions_;
  Listeners<ClusterVersion>::Subscription subscription_;
};

}  // namespace

std::unique_ptr<Guard> make_upgrade_guard(const Services& services, const Guard::Needs& needs) {
  return needs.repairs ? std::make_unique<UpgradeGuard>(services, needs) : nullptr;
}

}  // namespace lifeboat::providers

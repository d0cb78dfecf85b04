#include "engine/pods/volume_watch.hpp"

#include "runtime/backoff.hpp"

namespace lifeboat::engine {

VolumeWatch::VolumeWatch(NodeContext& context) : context_(context) {
  if (context.services.policy.self.role != Role::Agent) {
    attachments_ = context.services.caches.attachments();
    subscription_ =
        attachments_->subscribe(context.node_name, [&context](const store::Attachment*) { context.wake(); });
  }
}

// The status does not say whose a volume is. Those that are still mounted are taken for the staying pods', once there
// are no more of them than those pods have claims.
std::vector<std::string> VolumeWatch::unused_by_node_status(const std::vector<const Pod*>& pods) const {
  const Node* node = context_.services.nodes.find(context_.node_name);
  std::set<std::string> claims;
  for (const Pod* pod : pods) {
    for (const std::string& claim : pod->claims) {
      claims.insert(pod->namespace_name + "/" + claim);
    }
  }
  std::vector<std::string> volumes;
  if (node != nullptr) {
    const bool mounted_ones_stay =
        std::cmp_less_equal(std::ranges::count_if(node->volumes, &AttachedVolume::is_mounted), claims.size());
    for (const AttachedVolume& volume : node->volumes) {
      if (!volume.is_mounted || !mounted_ones_stay) {
        volumes.push_back(volume.name);
      }
    }
  }
  return volumes;
}

std::optional<std::vector<std::string>> VolumeWatch::unused_by(const std::vector<const Pod*>& pods) {
  if (!attachments_) {
    return unused_by_node_status(pods);
  }
  if (attachments_->cache().state() == kube::CacheState::Loading) {
    return std::nullopt;
  }
  std::vector<std::string> volumes;
  for (const store::Attachment* attachment : attachments_->on(context_.node_name)) {
    if (!attachment->volume.empty()) {
      volumes.push_back(attachment->volume);
    }
  }
  std::ranges::sort(volumes);
  if (volumes.empty() || claims_forbidden_) {
    return std::vector<std::string>{};
  }
  bool known = true;
  for (const Pod* pod : pods) {
    for (const std::string& claim : pod->claims) {
      const auto [entry, is_new] =
          claimed_volumes_.try_emplace(kube::path_of("v1", pod->namespace_name, "persistentvolumeclaims", claim));
      if (is_new) {
        tasks_.spawn(look_up(entry->first));
      }
      known = known && entry->second;
      std::erase(volumes, entry->second.value_or(""));
    }
  }
  return known ? std::optional(std::move(volumes)) : std::nullopt;
}

// It tries for as long as the drain waits for volumes, which is bounded.
Task<> VolumeWatch::look_up(std::string claim_path) {
  Loop& loop = context_.services.loop;
  for (Backoff pauses(200ms, 5s);; co_await loop.sleep(pauses.next(loop))) {
    const auto claim = co_await context_.services.client.call({.path = claim_path});
    if (claim || claim.error().code == 404) {
      claimed_volumes_[claim_path] = claim ? JsonView(*claim)["spec"]["volumeName"].text() : "";
      break;
    }
    reading_claims_.report(claim.error().text());
    if (claim.error().code == 403) {
      claims_forbidden_ = true;
      break;
    }
  }
  context_.wake();
}

}  // namespace lifeboat::engine

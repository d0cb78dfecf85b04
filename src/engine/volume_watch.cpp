#include "engine/volume_watch.hpp"

#include "runtime/backoff.hpp"

namespace lifeboat::engine {

VolumeWatch::VolumeWatch(NodeContext& context)
    : context_(context),
      attachments_(context.services.caches.attachments()),
      subscription_(attachments_->subscribe([&context](const store::Attachment* changed) {
        if (changed == nullptr || changed->node == context.node_name) {
          context.wake();
        }
      })),
      reading_claims_(context.services.loop, context.log, "read volume claims"),
      tasks_(context.services.loop, context.failure_handler()) {}

std::optional<std::vector<std::string>> VolumeWatch::unused_by(const std::vector<const Pod*>& pods) {
  if (attachments_->state() == kube::CacheState::Loading) {
    return std::nullopt;
  }
  std::vector<std::string> volumes;
  for (const auto& [name, attachment] : attachments_->items()) {
    if (attachment.node == context_.node_name && !attachment.volume.empty()) {
      volumes.push_back(attachment.volume);
    }
  }
  if (volumes.empty() || claims_forbidden_) {
    return std::vector<std::string>{};
  }
  bool known = true;
  for (const Pod* pod : pods) {
    for (const std::string& claim : pod->claims) {
      const auto [entry, is_new] =
          claimed_volumes_.try_emplace(fmt::format("/api/v1/namespaces/{}/persistentvolumeclaims/{}",
                                                   net::url_encode(pod->namespace_name), net::url_encode(claim)));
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

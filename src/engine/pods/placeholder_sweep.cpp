#include "engine/pods/placeholder_sweep.hpp"

#include "core/pods/room.hpp"
#include "kube/paging.hpp"

namespace lifeboat::engine {
namespace {

bool is_for(const store::Placeholder& placeholder, const std::string& node_name) {
  return !placeholder.node_name.empty() && (node_name.empty() || placeholder.node_name == node_name);
}

Task<kube::ApiResult<>> remove(kube::Client& client, Effects& effects, store::Placeholder placeholder) {
  if (placeholder.is_deleted || !effects.permit("delete a placeholder", {{"pod", placeholder.full_name()}})) {
    co_return {};
  }
  const auto reply = co_await client.call(store::delete_placeholder(placeholder));
  co_return reply || reply.error().code == 404 || reply.error().code == 409 ? kube::ApiResult<>()
                                                                            : std::unexpected(reply.error());
}

}  // namespace

PlaceholderSweep::PlaceholderSweep(const Services& services, const Log& log, std::string node_name)
    : services_(services),
      node_name_(std::move(node_name)),
      failures_(services.loop, log, "delete a placeholder"),
      placeholders_(services.caches.placeholders()),
      work_(services.loop, 8, [this](std::string key) { return sweep(std::move(key)); }),
      placeholder_changes_(placeholders_->cache().subscribe([this](const store::Placeholder* changed) {
        if (changed != nullptr) {
          work_.add(changed->full_name());
        }
      })),
      node_changes_(services.nodes.subscribe([this](const Node* changed) {
        if (changed != nullptr) {
          for (const store::Placeholder* each : placeholders_->on(changed->name)) {
            work_.add(each->full_name());
          }
        }
      })) {
  for (const auto& [key, placeholder] : placeholders_->cache().items()) {
    work_.add(key);
  }
}

Task<WorkQueue::Pass> PlaceholderSweep::sweep(std::string key) {
  const store::Placeholder* placeholder = placeholders_->cache().find(key);
  if (placeholder == nullptr || !is_for(*placeholder, node_name_)) {
    co_return std::nullopt;
  }
  if (const Node* node = services_.nodes.find(placeholder->node_name);
      node != nullptr && may_have_placeholders(*node)) {
    co_return std::nullopt;
  }
  const auto removed = co_await remove(services_.client, services_.effects, *placeholder);
  if (!removed) {
    failures_.report(removed.error().text());
    co_return fail("{}", removed.error().text());
  }
  co_return std::nullopt;
}

Task<kube::ApiResult<>> remove_placeholders(kube::Client& client, Effects& effects, std::string node_name) {
  const kube::Query query = store::all_placeholders();
  std::vector<store::Placeholder> found;
  const auto listed = co_await kube::list_objects(client, query.path, query.filter(), false, [&](JsonView object) {
    if (store::Placeholder each = store::decode_placeholder(object); is_for(each, node_name)) {
      found.push_back(std::move(each));
    }
  });
  kube::ApiResult<> outcome = listed ? kube::ApiResult<>() : std::unexpected(listed.error());
  for (const store::Placeholder& each : found) {
    if (auto removed = co_await remove(client, effects, each); !removed) {
      outcome = std::move(removed);
    }
  }
  co_return outcome;
}

}  // namespace lifeboat::engine

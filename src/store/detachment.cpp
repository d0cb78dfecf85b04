#include "store/detachment.hpp"

#include <utility>

#include "core/base/text.hpp"
#include "kube/requests.hpp"
#include "store/eviction.hpp"

namespace lifeboat::store {
namespace {

kube::Call patch_of(const Pod& pod, json::object metadata) {
  metadata["resourceVersion"] = pod.resource_version;
  return kube::strategic_patch(path_of(pod), nested({"metadata"}, std::move(metadata)));
}

}  // namespace

// The label alone is enough to undo. With the record damaged, the pod counts as having waited too long.
std::optional<Detachment> decode_detachment(JsonView metadata) {
  const JsonView hash = metadata["labels"][replacing_key];
  if (!hash.exists()) {
    return std::nullopt;
  }
  const json::value document = parse_json(metadata["annotations"][replacing_key].text()).value_or(nullptr);
  const JsonView record(document);
  return Detachment{.hash = hash.text(),
                    .replica_set = excerpt(record["replicaSet"].text()),
                    .replica_set_uid = excerpt(record["replicaSetUID"].text()),
                    .since = record["since"].time().value_or(Time{}),
                    .ready_to_keep = record["ready"].integer().value_or(1)};
}

kube::Call detach(const Pod& pod, std::int64_t ready_to_keep, Time now) {
  const json::object record{{"v", 1},
                            {"replicaSet", pod.owner_name},
                            {"replicaSetUID", pod.owner_uid},
                            {"since", format_time(now)},
                            {"ready", ready_to_keep}};
  json::object metadata;
  metadata["labels"] = json::object{{hash_label, nullptr}, {replacing_key, *pod.labels.find(hash_label)}};
  metadata["annotations"].emplace_object()[replacing_key] = to_json(record);
  return patch_of(pod, std::move(metadata));
}

Task<kube::ApiResult<json::value>> reattach(kube::Client& client, Pod pod, Trace trace) {
  const Detachment& detachment = *pod.detachment;
  json::object metadata;
  json::object labels;
  if (pod.is_detached()) {
    labels[hash_label] = detachment.hash;
  }
  if (trace == Trace::Remove) {
    labels[replacing_key] = nullptr;
    metadata["annotations"].emplace_object()[replacing_key] = nullptr;
  }
  metadata["labels"] = std::move(labels);
  if (pod.is_detached() && pod.owner_uid.empty() && !detachment.replica_set_uid.empty()) {
    // Should the ReplicaSet have gone meanwhile, this has the pod collected with it.
    json::object with_owner = metadata;
    with_owner["ownerReferences"].emplace_array().emplace_back(json::object{{"apiVersion", "apps/v1"},
                                                                            {"kind", "ReplicaSet"},
                                                                            {"name", detachment.replica_set},
                                                                            {"uid", detachment.replica_set_uid},
                                                                            {"controller", true}});
    auto reply = co_await client.call(patch_of(pod, std::move(with_owner)));
    if (reply || !reply.error().is_refusal()) {
      co_return reply;
    }
  }
  co_return co_await client.call(patch_of(pod, std::move(metadata)));
}

}  // namespace lifeboat::store

#include "store/detachment.hpp"

#include <utility>

#include "kube/requests.hpp"
#include "store/eviction.hpp"
#include "store/formats.hpp"

namespace lifeboat::store {
namespace {

kube::Call patch_of(const Pod& pod, json::object metadata) {
  metadata["resourceVersion"] = pod.resource_version;
  return kube::strategic_patch(path_of(pod), nested({"metadata"}, std::move(metadata)));
}

}  // namespace

void fields(FieldCodec& field, Detachment& detachment) {
  std::int64_t version = format_version;
  field("v", version);
  field("replicaSet", detachment.replica_set, {.always = true, .limit = 256});
  field("replicaSetUID", detachment.replica_set_uid, {.always = true, .limit = 256});
  field("since", detachment.since);
  field("ready", detachment.ready_to_keep, {.always = true});
}

// The label alone is enough to undo. With the record damaged, the pod counts as having waited too long.
std::optional<Detachment> decode_detachment(JsonView metadata) {
  const JsonView hash = metadata["labels"][replacing_key];
  if (!hash.exists()) {
    return std::nullopt;
  }
  const json::value document = parse_json(metadata["annotations"][replacing_key].text()).value_or(nullptr);
  Detachment detachment{.hash = hash.text()};
  FieldCodec::read(JsonView(document), detachment);
  return detachment;
}

kube::Call detach(const Pod& pod, std::int64_t ready_to_keep, Time now) {
  Detachment record{
      .replica_set = pod.owner_name, .replica_set_uid = pod.owner_uid, .since = now, .ready_to_keep = ready_to_keep};
  json::object metadata;
  metadata["labels"] = json::object{{hash_label, nullptr}, {replacing_key, *pod.labels.find(hash_label)}};
  metadata["annotations"].emplace_object()[replacing_key] = FieldCodec::write(record);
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

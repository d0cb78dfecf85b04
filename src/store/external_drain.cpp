#include "store/external_drain.hpp"

#include "kube/requests.hpp"
#include "store/formats.hpp"

namespace lifeboat::store {

// NOLINTNEXTLINE(misc-use-anonymous-namespace): the codec finds it by its arguments, and would not in there.
static void fields(FieldCodec& field, HeldEviction& held) {
  field("pod", held.pod, {.limit = 320});
  field("uid", held.uid, {.limit = 64});
  field("since", held.since);
  field("lastAsked", held.last_asked);
  field("reason", held.reason);
  field("why", held.why, {.limit = 320});
  field("end", held.end, {.limit = 64});
  field("notReplaced", held.not_replaced, {.limit = 320});
  field("secondAttempt", held.is_second_attempt);
}

void fields(FieldCodec& field, ExternalDrain& drain) {
  field("user", drain.user, {.limit = 256});
  field("tool", drain.tool, {.limit = 64});
  field("askingSince", drain.asking_since, {.required = true});
  field("lastAsked", drain.last_asked, {.required = true});
  field("held", drain.held, {.limit = max_held_evictions});
  field("podsLeft", drain.pods_left);
  field("stopped", drain.has_stopped);
  field("busy", drain.is_busy, {.always = true});
  field("history", drain.history);
}

std::optional<ExternalDrain> decode_external_drain(const std::string& text) {
  auto drain = FieldCodec::decode("", text, ExternalDrain{});
  return drain ? std::optional(std::move(*drain)) : std::nullopt;
}

std::optional<kube::Call> patch_external_drain(const Node& node, const std::optional<ExternalDrain>& wanted) {
  const auto text_of = [](const std::optional<ExternalDrain>& drain) {
    return drain ? json::value(FieldCodec::encode(*drain)) : json::value();
  };
  const json::value text = text_of(wanted);
  if (text == text_of(node.external_drain.copy())) {
    return std::nullopt;
  }
  json::object patch = nested({"metadata", "annotations", external_drain_key}, text);
  object_at(patch["metadata"])["resourceVersion"] = node.resource_version;
  return kube::merge_patch(kube::path_of("v1", "", "nodes", node.name), patch);
}

}  // namespace lifeboat::store

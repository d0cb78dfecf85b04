#pragma once

#include <cstdint>
#include <optional>

#include "core/model/pod.hpp"
#include "kube/client.hpp"

// What replace-first stores on a pod, which docs/notices.md describes, and the patches that write it.
namespace lifeboat::store {

constexpr std::string_view replacing_key = "lifeboat.sh/replacing";

std::optional<Detachment> decode_detachment(JsonView metadata);

// Swaps the hash for our label and record, in one patch under the pod's resourceVersion.
kube::Call detach(const Pod& pod, std::int64_t ready_to_keep, Time now);

// What becomes of our label and record. While they stay, this drain does not detach the pod again.
enum class Trace : std::uint8_t { Keep, Remove };

// Gives the pod its hash back, and returns it as it then is.
Task<kube::ApiResult<json::value>> reattach(kube::Client& client, Pod pod, Trace trace);

}  // namespace lifeboat::store

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/model/node.hpp"
#include "kube/client.hpp"

// What the eviction guard stores on a Node, which docs/notices.md describes.
namespace lifeboat::store {

constexpr std::string_view external_drain_key = "lifeboat.sh/external-drain";

// Nothing if it cannot be read. The guard fails open, and the next eviction writes it anew.
std::optional<ExternalDrain> decode_external_drain(const std::string& text);

// Under the Node's resourceVersion. Empty if the Node has that already.
std::optional<kube::Call> patch_external_drain(const Node& node, const std::optional<ExternalDrain>& wanted);

}  // namespace lifeboat::store

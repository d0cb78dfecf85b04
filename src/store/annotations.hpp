#pragma once

#include <string>
#include <string_view>

#include "core/model/node.hpp"
#include "runtime/json.hpp"

// The stored formats, which docs/notices.md describes. Every later release must read what this one writes.
namespace lifeboat::store {

constexpr std::string_view notice_prefix = "notice.lifeboat.sh/";
constexpr std::string_view record_key = "lifeboat.sh/evacuation";
constexpr std::string_view episode_key = "lifeboat.sh/repair";

// Fills in the node's notices, record, episode and visits, and lists what it cannot read.
void decode_annotations(JsonView annotations, Node& node);

std::string encode_notice(const Notice& notice);
std::string encode_record(const Record& record);
std::string encode_episode(const Episode& episode);

}  // namespace lifeboat::store

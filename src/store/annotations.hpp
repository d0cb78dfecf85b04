#pragma once

#include <string>
#include <string_view>

#include "core/model/node.hpp"
#include "runtime/json.hpp"

// The stored formats, which docs/notices.md describes. Every later release must read what this one writes.
namespace lifeboat::store {

constexpr std::string_view notice_prefix = "notice.lifeboat.sh/";
constexpr std::string_view record_key = "lifeboat.sh/evacuation";
constexpr std::string_view repair_key = "lifeboat.sh/repair";
constexpr std::string_view maintenance_prefix = "maintenance.lifeboat.sh/";

// Fills in the node's notices, record and operations, and lists what it cannot read.
void decode_annotations(JsonView annotations, Node& node);

std::string annotation_key(const Notice& notice);
std::string annotation_key(const Operation& operation);
std::string encode(const Notice& notice);
std::string encode(const Record& record);
std::string encode(const Operation& operation);

json::value awaited_json(std::vector<AwaitedWorkload> awaited);

}  // namespace lifeboat::store

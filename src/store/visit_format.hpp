#pragma once

#include "core/model/visit.hpp"
#include "runtime/json.hpp"

// The annotation maintenance.lifeboat.sh/UID, which docs/notices.md describes.
namespace lifeboat::store {

constexpr std::string_view visit_prefix = "maintenance.lifeboat.sh/";

// One that cannot be read counts as failed: the node may have been rebooted, and must not be again on a guess.
Visit decode_visit(std::string uid, const std::string& stored);
std::string encode_visit(const Visit& visit);

}  // namespace lifeboat::store

#pragma once

#include "kube/client.hpp"

// With generateName, a creation that is sent again after a lost reply makes a second object. With a name that the
// client has chosen, it meets the first.
namespace lifeboat::kube {

// `prefix`, and enough random characters that no other object has the name.
std::string random_name(std::string_view prefix, Loop& loop);

// Creates `object`, which has such a name, at most once, and returns it as stored. It tries again for a while if no
// answer comes. After an error for which is_outcome_unknown() holds, the object may exist.
Task<ApiResult<json::value>> create_once(Client& client, std::string collection_path, json::object object);

}  // namespace lifeboat::kube

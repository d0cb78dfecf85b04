#pragma once

#include "core/model/settling.hpp"
#include "runtime/json.hpp"

// What a drain waits for once it has finished: in the record, and in the hold of the node that is next. It is read
// leniently, and replaced whole. Each is written as JSON text, which is empty if there is nothing to wait for.
namespace lifeboat::store {

Settling decode_settling(JsonView object);
std::string encode_settling(const Settling& settling);

std::optional<SettlingDrain> decode_settling_drain(JsonView object);
std::string encode_settling_drain(const SettlingDrain& settling_drain);

json::array awaited_json(const std::vector<AwaitedWorkload>& awaited);

}  // namespace lifeboat::store

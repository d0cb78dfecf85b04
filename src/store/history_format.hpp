#pragma once

#include <string>

#include "core/model/drain_history.hpp"
#include "store/stored_fields.hpp"

// An Account's fields are the same in a record, on a notice and in an Evacuation's spec.
namespace lifeboat::store {

DrainHistory decode_history(JsonView object);
// Over the fields that `writer` has. Empty if it has not begun.
std::string encode_history(stored_fields::Writer writer, const DrainHistory& history);

}  // namespace lifeboat::store

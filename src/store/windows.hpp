#pragma once

#include "core/maintenance/windows.hpp"
#include "runtime/json.hpp"

namespace lifeboat::store {

// One entry of a Maintenance's `windows`. It reads the zone from the system's data. An error names the field.
Result<StartWindow> decode_window(JsonView window);

}  // namespace lifeboat::store

#pragma once

#include <vector>

#include "core/base/result.hpp"
#include "core/model/step.hpp"
#include "runtime/json.hpp"

namespace lifeboat::store {

// The `steps` of a spec, with those that name one of its `actions` filled in. An error names the field.
Result<std::vector<Step>> decode_steps(JsonView spec);

}  // namespace lifeboat::store

// The end of the list. Nothing is waited for here yet: a drain gives its slot up when its node is empty.

#include "core/stages/stages.hpp"

namespace lifeboat::stages {

StageResult settle(const StageInput& /*input*/, Plan& /*plan*/) { return StageResult::Done; }

}  // namespace lifeboat::stages

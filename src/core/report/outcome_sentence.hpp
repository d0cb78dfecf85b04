#pragma once

#include "core/model/drain_result.hpp"

namespace lifeboat {

// One sentence for a chat: what happened, to which node, and who was hurt. Only a clean outcome begins with "Node".
std::string outcome_sentence(const DrainResult& result);

}  // namespace lifeboat

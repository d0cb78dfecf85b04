#pragma once

#include "core/model/node.hpp"
#include "core/model/notice.hpp"

// A pause stops a drain's clock as well as its evictions, or its pods would be deleted the moment that it was lifted.
// The notice stores that, so that every evacuator sees the same.
namespace lifeboat {

// Whether no cloud will take the machine away on its own.
bool can_be_paused(const Notice& notice);

void pause(Notice& notice, const Hold& why, Time now);
// Gives the notice back the time that it had left.
void resume(Notice& notice, const Node& node, Time now);

}  // namespace lifeboat

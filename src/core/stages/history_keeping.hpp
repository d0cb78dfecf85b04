#pragma once

#include "core/stages/plan.hpp"

// Keeps the account in a node's record. Nothing is decided by it.
namespace lifeboat {

// `stage` is the one that the plan has come to.
void record_history(Plan& plan, const NodeSnapshot& snapshot, Stage stage, Time now);

// Moves it to one of its notices, which stays for a day, since the record is about to go.
void close_history(Node& node);

}  // namespace lifeboat

#pragma once

#include "runtime/log.hpp"

namespace lifeboat::kube {

// A log that warns of each missing permission once an hour, however many nodes run into it. Repeats are at debug level.
Log with_each_permission_once(const Loop& loop, Log log);

}  // namespace lifeboat::kube

#pragma once

#include "cli/signal_reboot/signal_reboot.hpp"

namespace lifeboat::cli {

// The real one. No test may call it outside a lab node.
Init host_init();

}  // namespace lifeboat::cli

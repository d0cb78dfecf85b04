#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/base/result.hpp"

// `lifeboat signal-reboot`, which a Job runs in its node's PID namespace. Its pod can be run again after the boot, so
// it acts only on the boot that it was meant for.
namespace lifeboat::cli {

// The node's process 1.
struct Init {
  std::function<Result<std::string>()> boot_id;
  std::function<Result<>(int signal)> send;
};

// Returns what to say.
Result<std::string> reboot_if_on(std::string_view boot_id, const Init& init);

// The real one. No test may call it outside a lab node.
Init host_init();

}  // namespace lifeboat::cli

#pragma once

#include "core/base/result.hpp"

// A read-only mount does not stop a process from connecting to the sockets in it. An agent that looks for a reboot
// sentinel in the host's /run would so reach D-Bus, among others.
namespace lifeboat::net {

// From here on, this process and its children cannot make a Unix socket. That cannot be undone.
Result<> renounce_unix_sockets();

}  // namespace lifeboat::net

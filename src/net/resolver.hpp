#pragma once

#include <string>
#include <vector>

#include "net/address.hpp"
#include "net/event_loop.hpp"

namespace lifeboat::net {

// The addresses of a host name, or the address that `host` spells.
Task<Result<std::vector<IpAddress>>> resolve(EventLoop& loop, std::string host);

}  // namespace lifeboat::net

#pragma once

#include <string>
#include <vector>

#include "net/address.hpp"
#include "net/event_loop.hpp"

namespace lifeboat::net {

// The addresses of a host name, from /etc/hosts or DNS, or the address that `host` spells. getaddrinfo would block the
// one thread, so c-ares does it. `name_servers`, as "127.0.0.1:5353", replaces those of resolv.conf.
Task<Result<std::vector<IpAddress>>> resolve(EventLoop& loop, std::string host, std::string name_servers = "");

}  // namespace lifeboat::net

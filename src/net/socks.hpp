#pragma once

#include "net/socket.hpp"

namespace lifeboat::net {

// Has the SOCKS 5 proxy at the other end of `socket` connect it to `server`, whose name the proxy resolves.
Task<Result<>> open_socks_tunnel(Socket& socket, const Url& proxy, const Url& server);

}  // namespace lifeboat::net

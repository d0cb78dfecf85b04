#pragma once

#include "net/exchange.hpp"
#include "net/socket.hpp"

namespace lifeboat::net {

// Carries out the exchange over HTTP/1.1. Returns whether the connection can take another.
Task<Result<bool>> exchange_http1(Loop& loop, Socket& socket, Exchange& exchange);

// Has the proxy at the other end of `socket` connect it to `server`.
Task<Result<>> open_tunnel(Loop& loop, Socket& socket, const Url& proxy, const Url& server);

struct ReceivedRequest {
  Request request;  // Its method, target and body.
  bool keeps_alive = false;
};
// Reads a request that a client sent us. `buffer` has what has arrived and was not used yet.
Task<Result<ReceivedRequest>> read_request(Socket& socket, std::string& buffer);

}  // namespace lifeboat::net

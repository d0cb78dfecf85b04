#pragma once

#include <memory>

#include "net/event_loop.hpp"
#include "net/network.hpp"
#include "net/tls.hpp"

// A handshake for each request would cost most of a drain's time, so connections are kept, and shared where the server
// speaks HTTP/2.
namespace lifeboat::net {

struct Route {
  Endpoint endpoint;
  TlsContext server_tls;
  TlsContext proxy_tls;
};

// An HttpClient that speaks HTTP/2 where the server offers it, and HTTP/1.1 elsewhere.
std::shared_ptr<HttpClient> make_connection_pool(EventLoop& loop, Route route);

}  // namespace lifeboat::net

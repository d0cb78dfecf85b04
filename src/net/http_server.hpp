#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "net/event_loop.hpp"
#include "net/network.hpp"
#include "net/tls.hpp"

namespace lifeboat::net {

// An HTTP/1.1 server for small requests, with a bound on its connections, and on each request's size and time.
class HttpServer {
 public:
  struct Options {
    std::function<Task<Response>(Request)> handler;
    std::size_t max_connections = 64;
    std::function<TlsContext()> tls;  // Empty for plain HTTP. It is asked for each connection.
    // Whether a connection stays open after a success. If this is empty, none does.
    std::function<bool()> keeps_alive;
  };

  static Result<HttpServer> listen(EventLoop& loop, const std::string& address, std::uint16_t port);
  Task<> serve(Options options);

 private:
  HttpServer(EventLoop& loop, std::unique_ptr<Descriptor> listener) : loop_(&loop), listener_(std::move(listener)) {}

  EventLoop* loop_;
  std::unique_ptr<Descriptor> listener_;
};

}  // namespace lifeboat::net

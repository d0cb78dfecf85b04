#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "net/event_loop.hpp"
#include "net/network.hpp"

namespace lifeboat::net {

// A plain HTTP server for probes: one small request a connection, and a bounded number of those for a bounded time.
class HttpServer {
 public:
  using Handler = std::function<Response(const Request&)>;

  static Result<HttpServer> listen(EventLoop& loop, const std::string& address, std::uint16_t port);
  Task<> serve(Handler handler);

 private:
  HttpServer(EventLoop& loop, std::unique_ptr<Descriptor> listener) : loop_(&loop), listener_(std::move(listener)) {}

  EventLoop* loop_;
  std::unique_ptr<Descriptor> listener_;
};

}  // namespace lifeboat::net

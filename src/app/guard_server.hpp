#pragma once

#include "app/settings.hpp"
#include "controllers/guard/certificate.hpp"
#include "controllers/guard/eviction_guard.hpp"
#include "net/http_server.hpp"

namespace lifeboat::app {

// The eviction guard's HTTPS port.
class GuardServer : NonCopyable {
 public:
  GuardServer(net::HttpServer server, guard::EvictionGuard& guard, const Settings& settings, const Log& log);

  // Goes on answering until the API servers have had time to hear that this replica is stopping.
  Task<> linger();

 private:
  Task<net::Response> respond(net::Request request);

  net::HttpServer server_;
  guard::EvictionGuard& guard_;
  guard::Certificate certificate_;
  bool is_stopping_ = false;
  TaskGroup tasks_{guard_.caches.client.loop()};
};

}  // namespace lifeboat::app

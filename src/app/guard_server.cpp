#include "app/guard_server.hpp"

namespace lifeboat::app {

GuardServer::GuardServer(net::HttpServer server, guard::EvictionGuard& guard, const Settings& settings, const Log& log)
    : server_(std::move(server)),
      guard_(guard),
      certificate_(guard.caches.client, log, settings.policy.own_pod_namespace, settings.eviction_guard_name()) {
  // An API server opens a connection for each eviction that it has under way.
  tasks_.spawn(server_.serve({.handler = std::bind_front(&GuardServer::respond, this),
                              .max_connections = 512,
                              .tls = [this] { return certificate_.context(); },
                              .keeps_alive = [this] { return !is_stopping_; }}));
}

Task<net::Response> GuardServer::respond(net::Request request) {
  if (request.method != "POST" ||
      !certificate_.is_path_of_webhook(request.target.substr(0, request.target.find('?')))) {
    co_return net::Response{.status = 404};
  }
  auto answer = co_await guard_.answer(std::move(request.body));
  if (!answer) {
    co_return net::Response{.status = 400, .body = answer.error().message + "\n"};
  }
  co_return net::Response{.status = 200, .headers = {{"content-type", "application/json"}}, .body = std::move(*answer)};
}

Task<> GuardServer::linger() {
  is_stopping_ = true;
  co_await guard_.caches.client.loop().sleep(2s);
}

}  // namespace lifeboat::app

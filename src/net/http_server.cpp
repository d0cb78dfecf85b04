#include "net/http_server.hpp"

#include <sys/socket.h>

#include <cerrno>

#include "net/http1.hpp"
#include "runtime/task_group.hpp"

namespace lifeboat::net {
namespace {

constexpr Duration request_time = 5s;
// Go's clients close theirs after 90 s. If we were first, a request could be lost on its way.
constexpr Duration idle_time = 2min;

// Returns whether the connection stays open.
Task<bool> answer(Socket& socket, std::string& buffer, const HttpServer::Options& options) {
  auto received = co_await read_request(socket, buffer);
  const bool wants_body = received && received->request.method != "HEAD";
  Response response{.status = 400};
  if (received) {
    response = co_await options.handler(std::move(received->request));
  }
  const bool stays_open = response.ok() && received->keeps_alive && options.keeps_alive && options.keeps_alive();
  std::string text =
      fmt::format("HTTP/1.1 {} {}\r\n{}content-length: {}\r\n", response.status, response.ok() ? "OK" : "Error",
                  stays_open ? "" : "connection: close\r\n", response.body.size());
  for (const auto& [name, value] : response.headers) {
    text += fmt::format("{}: {}\r\n", name, value);
  }
  text += "\r\n";
  if (wants_body) {
    text += response.body;
  }
  co_return co_await socket.write(text) && stays_open;
}

Task<bool> answer_first(Socket& socket, std::string& buffer, const HttpServer::Options& options) {
  if (options.tls && !co_await socket.accept_tls(options.tls())) {
    co_return false;
  }
  co_return co_await answer(socket, buffer, options);
}

Task<> attend(Loop& loop, std::unique_ptr<Descriptor> connection, const HttpServer::Options& options) {
  Socket socket(std::move(connection));
  std::string buffer;
  auto stays_open = co_await within(loop, request_time, answer_first(socket, buffer, options));
  while (stays_open.value_or(false)) {
    if (buffer.empty()) {
      static_cast<void>(co_await within(loop, idle_time, socket.read(buffer)));
    }
    if (buffer.empty()) {
      break;
    }
    stays_open = co_await within(loop, request_time, answer(socket, buffer, options));
  }
}

}  // namespace

Result<HttpServer> HttpServer::listen(EventLoop& loop, const std::string& address, std::uint16_t port) {
  auto listener = Socket::listen(loop, address, port);
  RETURN_IF_ERROR_WHILE(fmt::format("listening on port {}", port), listener);
  return HttpServer(loop, std::move(*listener));
}

Task<> HttpServer::serve(Options options) {
  TaskGroup connections(*loop_,
                        [this](const std::exception& failure) { loop_->on_task_failure("a request", failure); });
  for (;;) {
    const int number = ::accept4(listener_->number(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (number < 0 && errno == EAGAIN) {
      co_await listener_->readable();
      continue;
    }
    if (auto connection = Descriptor::adopt(*loop_, number);
        connection && connections.size() < options.max_connections) {
      connections.spawn(attend(*loop_, std::move(*connection), options));
    }
    co_await loop_->sleep(number < 0 ? 100ms : 0ms);
  }
}

}  // namespace lifeboat::net

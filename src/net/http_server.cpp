#include "net/http_server.hpp"

#include <sys/socket.h>

#include <cerrno>

#include "net/http1.hpp"
#include "runtime/task_group.hpp"

namespace lifeboat::net {
namespace {

constexpr std::size_t max_connections = 64;
constexpr Duration connection_time = 5s;

Task<Result<>> answer(Socket& socket, const HttpServer::Handler& handler) {
  const auto request = co_await read_request_head(socket);
  const Response response = request ? handler(*request) : Response{.status = 400};
  std::string text = fmt::format("HTTP/1.1 {} {}\r\nconnection: close\r\ncontent-length: {}\r\n", response.status,
                                 response.ok() ? "OK" : "Error", response.body.size());
  for (const auto& [name, value] : response.headers) {
    text += fmt::format("{}: {}\r\n", name, value);
  }
  text += "\r\n";
  if (request && request->method != "HEAD") {
    text += response.body;
  }
  co_return co_await socket.write(text);
}

Task<> attend(Loop& loop, std::unique_ptr<Descriptor> connection, const HttpServer::Handler& handler) {
  Socket socket(std::move(connection));
  co_await within(loop, connection_time, answer(socket, handler));
}

}  // namespace

Result<HttpServer> HttpServer::listen(EventLoop& loop, const std::string& address, std::uint16_t port) {
  auto listener = Socket::listen(loop, address, port);
  RETURN_IF_ERROR_WHILE(fmt::format("listening on port {}", port), listener);
  return HttpServer(loop, std::move(*listener));
}

Task<> HttpServer::serve(Handler handler) {
  TaskGroup connections(*loop_);
  for (;;) {
    const int number = ::accept4(listener_->number(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (number < 0 && errno == EAGAIN) {
      co_await listener_->readable();
      continue;
    }
    if (auto connection = Descriptor::adopt(*loop_, number); connection && connections.size() < max_connections) {
      connections.spawn(attend(*loop_, std::move(*connection), handler));
    }
    co_await loop_->sleep(number < 0 ? 100ms : 0ms);
  }
}

}  // namespace lifeboat::net

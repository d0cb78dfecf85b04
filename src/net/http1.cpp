#include "net/http1.hpp"

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/error.hpp>
#include <limits>

#include "core/base/text.hpp"
#include "net/crypto.hpp"

namespace lifeboat::net {
namespace {

namespace http = boost::beast::http;
using ErrorCode = boost::beast::error_code;
using View = boost::beast::string_view;

constexpr std::size_t max_request_head_bytes = 8192;
constexpr std::size_t max_request_body_bytes = 64UZ << 10U;

// Beast's parser, without Beast's I/O: it is fed bytes, and leaves what it finds in its fields.
template <bool IsRequest>
class Parser final : public http::basic_parser<IsRequest> {
 public:
  explicit Parser(std::size_t max_head_bytes) : max_head_bytes_(max_head_bytes) {
    this->header_limit(static_cast<std::uint32_t>(max_head_bytes));
    this->body_limit(std::numeric_limits<std::uint64_t>::max());
    this->eager(true);
  }

  // Removes from `buffer` what it could use.
  Result<> feed(std::string& buffer) {
    ErrorCode error;
    while (!buffer.empty() && !error && !this->is_done()) {
      buffer.erase(0, this->put(boost::asio::buffer(buffer), error));
    }
    if (error && error != http::error::need_more) {
      return fail("not valid HTTP ({})", error.message());
    }
    if (buffer.size() > max_head_bytes_ || header_bytes_ > max_head_bytes_) {
      return fail("the headers are larger than {} bytes", max_head_bytes_);
    }
    return {};
  }

  Result<> feed_end() {
    ErrorCode error = http::error::partial_message;
    if (this->got_some()) {
      this->put_eof(error);
    }
    return error ? Result<>(fail("the connection was closed")) : Result<>();
  }

  std::string method;
  std::string target;
  int status = 0;
  Headers headers;
  std::string body;

 private:
  void on_request_impl(http::verb /*verb*/, View name, View path, int /*version*/, ErrorCode& /*error*/) override {
    method = name;
    target = path;
  }
  void on_response_impl(int code, View /*reason*/, int /*version*/, ErrorCode& /*error*/) override { status = code; }
  void on_field_impl(http::field /*field*/, View name, View value, ErrorCode& /*error*/) override {
    header_bytes_ += name.size() + value.size();
    headers.emplace_back(to_lower(name), value);
  }
  void on_header_impl(ErrorCode& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, ErrorCode& /*error*/) override {}
  std::size_t on_body_impl(View piece, ErrorCode& /*error*/) override {
    body += piece;
    return piece.size();
  }
  void on_chunk_header_impl(std::uint64_t /*size*/, View /*extensions*/, ErrorCode& /*error*/) override {}
  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, View piece, ErrorCode& error) override {
    return on_body_impl(piece, error);
  }
  void on_finish_impl(ErrorCode& /*error*/) override {}

  std::size_t max_head_bytes_;
  std::size_t header_bytes_ = 0;
};

std::string serialize(const Request& request, std::string_view target, std::string_view host) {
  constexpr std::size_t usual_head = 256;
  std::string text;
  text.reserve(usual_head + request.body.size());
  const auto add_header = [&](std::string_view name, std::string_view value) {
    text.append(name).append(": ").append(value).append("\r\n");
  };
  text.append(request.method).append(" ").append(target).append(" HTTP/1.1\r\n");
  add_header("host", host);
  for (const auto& [name, value] : request.headers) {
    add_header(name, value);
  }
  if (request.method != "GET" && request.method != "CONNECT") {
    add_header("content-length", std::to_string(request.body.size()));
  }
  text.append("\r\n").append(request.body);
  return text;
}

Request for_proxy(Request request, const Url& proxy) {
  if (!proxy.user_info.empty()) {
    request.headers.emplace_back("proxy-authorization", "Basic " + base64_encode(proxy.user_info));
  }
  return request;
}

// Reads one reply, which may be an interim one. Returns whether the connection stays open.
Task<Result<bool>> read_reply(Loop& loop, Socket& socket, Exchange& exchange, std::string& buffer) {
  Parser<false> parser(max_header_bytes);
  parser.skip(exchange.request.method == "CONNECT");
  for (bool ended = false;;) {
    auto fed = ended ? parser.feed_end() : parser.feed(buffer);
    exchange.response.status = parser.status;
    if (fed && (!parser.body.empty() || (exchange.request.on_body && parser.is_header_done()))) {
      fed = exchange.take_body(std::exchange(parser.body, {}));
      co_await loop.yield();  // A server that never pauses must not have the thread to itself.
    }
    CO_RETURN_IF_ERROR(fed);
    if (parser.is_done()) {
      exchange.response.headers = std::move(parser.headers);
      co_return parser.keep_alive() && !ended;
    }
    const auto count = co_await socket.read(buffer);
    CO_RETURN_IF_ERROR(count);
    ended = *count == 0;
    exchange.answered = exchange.answered || !ended;
  }
}

Task<Result<bool>> converse(Loop& loop, Socket& socket, Exchange& exchange, std::string request) {
  constexpr int max_interim_replies = 4;
  CO_RETURN_IF_ERROR(co_await socket.write(request));
  co_await socket.readable();
  std::string buffer;
  for (int interim = 0; interim <= max_interim_replies; ++interim) {
    auto reusable = co_await read_reply(loop, socket, exchange, buffer);
    if (!reusable) {
      co_return reusable;
    }
    if (exchange.response.status >= 200) {
      co_return *reusable&& buffer.empty();
    }
  }
  co_return fail("too many interim replies");
}

}  // namespace

Task<Result<bool>> exchange_http1(Loop& loop, Socket& socket, Exchange& exchange) {
  const Url& server = exchange.server;
  const std::string target = server.path + exchange.request.target;
  if (exchange.forwarder == nullptr) {
    return converse(loop, socket, exchange, serialize(exchange.request, target, server.authority()));
  }
  return converse(
      loop, socket, exchange,
      serialize(for_proxy(exchange.request, *exchange.forwarder), server.origin() + target, server.authority()));
}

Task<Result<>> open_tunnel(Loop& loop, Socket& socket, const Url& proxy, const Url& server) {
  const Request request = for_proxy({.method = "CONNECT"}, proxy);
  Exchange exchange{.request = request, .server = proxy};
  const std::string target = server.host_and_port();
  CO_RETURN_IF_ERROR(co_await converse(loop, socket, exchange, serialize(request, target, target)));
  if (!exchange.response.ok()) {
    co_return fail("it answered HTTP {}", exchange.response.status);
  }
  co_return {};
}

Task<Result<ReceivedRequest>> read_request(Socket& socket, std::string& buffer) {
  Parser<true> parser(max_request_head_bytes);
  parser.body_limit(max_request_body_bytes);
  CO_RETURN_IF_ERROR(parser.feed(buffer));
  while (!parser.is_done()) {
    if (const auto count = co_await socket.read(buffer); !count || *count == 0) {
      co_return fail("the connection was closed");
    }
    CO_RETURN_IF_ERROR(parser.feed(buffer));
  }
  co_return ReceivedRequest{{.method = parser.method, .target = parser.target, .body = std::move(parser.body)},
                            parser.keep_alive()};
}

}  // namespace lifeboat::net

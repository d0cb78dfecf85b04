#include "net/connection_pool.hpp"

#include <algorithm>
#include <vector>

#include "net/http1.hpp"
#include "net/http2.hpp"
#include "net/socket.hpp"
#include "runtime/task_group.hpp"

namespace lifeboat::net {
namespace {

constexpr Duration dial_timeout = 10s;
constexpr std::size_t max_idle_connections = 8;
// HTTP/1.1 has no ping, so only a connection that worked a moment ago is trusted.
constexpr Duration longest_trusted_idle = 5s;

// One of the two is set.
struct Link {
  std::shared_ptr<Http2Connection> shared;
  std::unique_ptr<Socket> exclusive;
  bool reused = false;
};

class ConnectionPool final : public HttpClient {
 public:
  ConnectionPool(EventLoop& loop, Route route)
      : loop_(loop), route_(std::move(route)), expects_http2_(route_.endpoint.url.secure), dial_ended_(loop) {}

  Task<Result<Response>> send(Request request) override {
    for (const auto& [name, value] : request.headers) {
      if (!is_header_value(value)) {
        co_return fail("the {} header holds a character that HTTP does not allow", name);
      }
    }
    auto response = co_await within(loop_, request.timeout, send_on_live_link(request));
    co_return response ? std::move(*response) : fail("no answer in {}", format_duration(request.timeout));
  }

 private:
  struct Idle {
    std::unique_ptr<Socket> socket;
    Instant since;
  };

  // Proxies tend to allow CONNECT only to port 443, so plain HTTP is not tunnelled.
  [[nodiscard]] const Url* forwarder() const {
    const auto& [url, tls, proxy] = route_.endpoint;
    return proxy && !proxy->is_socks && !url.secure ? &*proxy : nullptr;
  }

  Task<Result<Response>> send_on_live_link(const Request& request) {
    for (bool is_first = true;; is_first = false) {
      auto link = co_await acquire(request.is_safe_to_repeat());
      CO_RETURN_IF_ERROR(link);
      Exchange exchange{.request = request, .server = route_.endpoint.url, .forwarder = forwarder()};
      const auto carried = link->shared ? co_await link->shared->carry(exchange)
                                        : co_await carry_http1(std::move(link->exclusive), exchange);
      if (carried) {
        co_return std::move(exchange.response);
      }
      const bool may_repeat = exchange.was_declined || (link->reused && request.is_safe_to_repeat());
      if (!is_first || !may_repeat || exchange.answered) {
        co_return std::unexpected(carried.error());
      }
      idle_.clear();
    }
  }

  Task<Result<>> carry_http1(std::unique_ptr<Socket> socket, Exchange& exchange) {
    const auto reusable = co_await exchange_http1(loop_, *socket, exchange);
    CO_RETURN_IF_ERROR(reusable);
    if (*reusable && idle_.size() < max_idle_connections) {
      idle_.push_back({.socket = std::move(socket), .since = loop_.now()});
    }
    co_return {};
  }

  // A server may close an idle HTTP/1.1 connection just as a request is sent, which only a repeat can mend.
  std::optional<Link> take_existing(bool may_be_idle) {
    std::erase_if(shared_, [](const auto& connection) { return !connection->is_open(); });
    if (const auto found = std::ranges::find_if(shared_, &Http2Connection::has_room); found != shared_.end()) {
      return Link{.shared = *found, .reused = true};
    }
    std::erase_if(idle_, [&](const Idle& idle) { return loop_.now() - idle.since > longest_trusted_idle; });
    if (idle_.empty() || !may_be_idle) {
      return std::nullopt;
    }
    Link link{.exclusive = std::move(idle_.back().socket), .reused = true};
    idle_.pop_back();
    return link;
  }

  Task<Result<Link>> acquire(bool may_be_idle) {
    // One new HTTP/2 connection will serve all who wait, and its failure is theirs too.
    auto existing = take_existing(may_be_idle);
    while (!existing && expects_http2_ && dials_ > 0) {
      co_await dial_ended_.wait();
      if (dial_failure_) {
        co_return std::unexpected(*dial_failure_);
      }
      existing = take_existing(may_be_idle);
    }
    if (existing) {
      co_return std::move(*existing);
    }
    ++dials_;
    const OnExit wake_others([this] {
      --dials_;
      dial_ended_.notify();
    });
    auto link = (co_await within(loop_, dial_timeout, dial())).value_or(fail("no answer"));
    dial_failure_.reset();
    if (!link) {
      link = fail_while("connecting to " + route_.endpoint.url.host_and_port(), link.error());
      dial_failure_ = link.error();
    }
    co_return link;
  }

  Task<Result<std::unique_ptr<Socket>>> dial_through(const Url& proxy) {
    auto socket = co_await Socket::connect(loop_, proxy.host, proxy.port);
    if (!socket) {
      co_return socket;
    }
    if (proxy.secure) {
      CO_RETURN_IF_ERROR(co_await (*socket)->start_tls(route_.proxy_tls, proxy.host, false));
    }
    if (forwarder() != nullptr) {
      co_return socket;
    }
    const Url& server = route_.endpoint.url;
    CO_RETURN_IF_ERROR(co_await (proxy.is_socks ? open_socks_tunnel(**socket, proxy, server)
                                                : open_tunnel(loop_, **socket, proxy, server)));
    co_return socket;
  }

  Task<Result<Link>> dial() {
    const auto& [url, tls, proxy] = route_.endpoint;
    auto socket = co_await (proxy ? dial_through(*proxy) : Socket::connect(loop_, url.host, url.port));
    if (!socket) {
      co_return proxy ? fail_while("through the proxy " + proxy->origin(), socket.error())
                      : std::unexpected(socket.error());
    }
    if (url.secure) {
      const auto http2 =
          co_await (*socket)->start_tls(route_.server_tls, tls.server_name.empty() ? url.host : tls.server_name, true);
      CO_RETURN_IF_ERROR(http2);
      expects_http2_ = *http2;
    }
    if (expects_http2_) {
      co_return Link{.shared = shared_.emplace_back(Http2Connection::start(loop_, std::move(*socket)))};
    }
    co_return Link{.exclusive = std::move(*socket)};
  }

  EventLoop& loop_;
  Route route_;
  bool expects_http2_;
  int dials_ = 0;
  std::optional<Error> dial_failure_;
  Signal dial_ended_;
  std::vector<std::shared_ptr<Http2Connection>> shared_;
  std::vector<Idle> idle_;
};

}  // namespace

std::shared_ptr<HttpClient> make_connection_pool(EventLoop& loop, Route route) {
  return std::make_shared<ConnectionPool>(loop, std::move(route));
}

}  // namespace lifeboat::net

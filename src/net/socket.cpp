#include "net/socket.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "runtime/task_group.hpp"

namespace lifeboat::net {
namespace {

constexpr Duration connect_timeout = 3s;

struct SocketAddress {
  SocketAddress(const IpAddress& address, std::uint16_t port) {
    sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
    sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
    std::memcpy(&v4.sin_addr, address.bytes.data(), sizeof v4.sin_addr);
    std::memcpy(&v6.sin6_addr, address.bytes.data(), sizeof v6.sin6_addr);
    length = address.v6 ? sizeof v6 : sizeof v4;
    std::memcpy(&storage, address.v6 ? static_cast<const void*>(&v6) : &v4, length);
  }
  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }

  sockaddr_storage storage{};
  socklen_t length = 0;
};

void set_option(const Descriptor& socket, int level, int option, int value) {
  ::setsockopt(socket.number(), level, option, &value, sizeof value);
}

Result<std::unique_ptr<Descriptor>> open_socket(EventLoop& loop, const IpAddress& address) {
  const int number = ::socket(address.v6 ? AF_INET6 : AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  return Descriptor::adopt(loop, number);
}

Task<Result<std::unique_ptr<Socket>>> connect_to(EventLoop& loop, IpAddress address, std::uint16_t port) {
  auto opened = open_socket(loop, address);
  CO_RETURN_IF_ERROR(opened);
  Descriptor& socket = **opened;
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  const SocketAddress target(address, port);
  if (::connect(socket.number(), target.get(), target.length) != 0 && errno != EINPROGRESS) {
    co_return fail("{}", errno_text());
  }
  co_await socket.writable();
  int error = 0;
  socklen_t size = sizeof error;
  ::getsockopt(socket.number(), SOL_SOCKET, SO_ERROR, &error, &size);
  if (error != 0) {
    errno = error;
    co_return fail("{}", errno_text());
  }
  co_return std::make_unique<Socket>(std::move(*opened));
}

Result<std::unique_ptr<Descriptor>> listen_on(EventLoop& loop, const IpAddress& address, std::uint16_t port) {
  auto opened = open_socket(loop, address);
  if (!opened) {
    return opened;
  }
  const Descriptor& socket = **opened;
  set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);  // Each connection inherits it.
  const SocketAddress local(address, port);
  if (::bind(socket.number(), local.get(), local.length) != 0 || ::listen(socket.number(), SOMAXCONN) != 0) {
    return fail("{}", errno_text());
  }
  return opened;
}

}  // namespace

void Socket::FreeTls::operator()(SSL* session) const { SSL_free(session); }

Task<Result<std::unique_ptr<Socket>>> Socket::connect(EventLoop& loop, std::string host, std::uint16_t port) {
  const auto addresses = co_await resolve(loop, std::move(host));
  CO_RETURN_IF_ERROR(addresses);
  Error last{"the name has no address"};
  for (const IpAddress& address : *addresses) {
    auto connected = co_await within(loop, connect_timeout, connect_to(loop, address, port));
    if (connected && *connected) {
      co_return std::move(*connected);
    }
    last = connected ? connected->error() : Error{"no answer in " + format_duration(connect_timeout)};
  }
  co_return std::unexpected(last);
}

Result<std::unique_ptr<Descriptor>> Socket::listen(EventLoop& loop, const std::string& address, std::uint16_t port) {
  if (address.empty()) {
    auto both = listen_on(loop, {.v6 = true}, port);
    return both ? std::move(both) : listen_on(loop, {.v6 = false}, port);
  }
  const auto parsed = IpAddress::parse(address);
  if (!parsed) {
    return fail("{} is not an IP address", address);
  }
  return listen_on(loop, *parsed, port);
}

Task<Result<bool>> Socket::start_tls(TlsContext context, std::string server_name, bool offer_http2) {
  std::unique_ptr<SSL, FreeTls> session(SSL_new(context.get()));
  if (!session) {
    co_return fail("{}", take_tls_error());
  }
  if (tls_) {
    BIO* tunnel = BIO_new(BIO_f_ssl());
    BIO_set_ssl(tunnel, tls_.release(), BIO_CLOSE);
    SSL_set_bio(session.get(), tunnel, tunnel);
  } else {
    SSL_set_fd(session.get(), descriptor_->number());
  }
  tls_ = std::move(session);
  const bool named = IpAddress::parse(server_name)
                         ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls_.get()), server_name.c_str()) == 1
                         : SSL_set1_host(tls_.get(), server_name.c_str()) == 1 &&
                               SSL_set_tlsext_host_name(tls_.get(), server_name.data()) == 1;
  if (!named) {
    co_return fail("the server name is not valid: {}", take_tls_error());
  }
  if (offer_http2) {
    constexpr std::array<unsigned char, 12> protocols = {2, 'h', '2', 8, 'h', 't', 't', 'p', '/', '1', '.', '1'};
    SSL_set_alpn_protos(tls_.get(), protocols.data(), protocols.size());
  }
  for (int result = SSL_connect(tls_.get()); result != 1; result = SSL_connect(tls_.get())) {
    if (const auto progress = co_await await_progress(result, false); !progress) {
      const long resolved = SSL_get_verify_result(tls_.get());
      const bool distrusted = resolved != X509_V_OK && SSL_get_verify_mode(tls_.get()) != SSL_VERIFY_NONE;
      co_return distrusted
          ? fail("the server's certificate is not trusted: {}", X509_verify_cert_error_string(resolved))
          : fail_while("TLS handshake", progress.error());
    }
  }
  const unsigned char* protocol = nullptr;
  unsigned length = 0;
  SSL_get0_alpn_selected(tls_.get(), &protocol, &length);
  const bool is_http2 = length == 2 && std::memcmp(protocol, "h2", 2) == 0;
  // One system call then brings many records, where each would take two.
  SSL_set_read_ahead(tls_.get(), is_http2 ? 1 : 0);
  co_return is_http2;
}

Task<Result<>> Socket::accept_tls(TlsContext context) {
  tls_.reset(context ? SSL_new(context.get()) : nullptr);
  if (!tls_) {
    co_return fail("there is no certificate");
  }
  SSL_set_fd(tls_.get(), descriptor_->number());
  for (int result = SSL_accept(tls_.get()); result != 1; result = SSL_accept(tls_.get())) {
    CO_RETURN_IF_ERROR(co_await await_progress(result, false));
  }
  co_return {};
}

Task<Result<std::size_t>> Socket::read(std::string& buffer) {
  // Shared, since nothing suspends while it is in use. One TLS record holds no more.
  static std::array<char, 16384> block;
  for (;;) {
    const long count = tls_ ? SSL_read(tls_.get(), block.data(), block.size())
                            : ::recv(descriptor_->number(), block.data(), block.size(), 0);
    if (count > 0) {
      buffer.append(block.data(), static_cast<std::size_t>(count));
      co_return static_cast<std::size_t>(count);
    }
    if (tls_ ? SSL_get_error(tls_.get(), static_cast<int>(count)) == SSL_ERROR_ZERO_RETURN : count == 0) {
      co_return 0U;
    }
    CO_RETURN_IF_ERROR(co_await await_progress(count, false));
  }
}

Task<Result<>> Socket::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const long count = tls_ ? SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size()))
                            : ::send(descriptor_->number(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count > 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (auto progress = co_await await_progress(count, true); !progress) {
      co_return progress;
    }
  }
  co_return {};
}

Task<Result<>> Socket::await_progress(long result, bool writing) {
  if (tls_) {
    const int need = SSL_get_error(tls_.get(), static_cast<int>(result));
    if (need != SSL_ERROR_WANT_READ && need != SSL_ERROR_WANT_WRITE) {
      const bool from_system = need == SSL_ERROR_SYSCALL && ERR_peek_error() == 0 && errno != 0;
      co_return fail("{}", from_system ? errno_text() : take_tls_error());
    }
    writing = need == SSL_ERROR_WANT_WRITE;
  } else if (result < 0 && errno != EAGAIN && errno != EINTR) {
    co_return fail("{}", errno_text());
  }
  if (writing) {
    co_await descriptor_->writable();
  } else {
    co_await descriptor_->readable();
  }
  co_return {};
}

}  // namespace lifeboat::net

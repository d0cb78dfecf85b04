#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.hpp"
#include "net/address.hpp"
#include "net/event_loop.hpp"
#include "net/tls.hpp"

namespace lifeboat::net {

// A TCP connection, with or without TLS. One task may read while another writes.
class Socket : NonCopyable {
 public:
  explicit Socket(std::unique_ptr<Descriptor> descriptor) : descriptor_(std::move(descriptor)) {}

  static Task<Result<std::unique_ptr<Socket>>> connect(EventLoop& loop, std::string host, std::uint16_t port);
  // With an empty `address`, on all of the machine's, IPv4 and IPv6.
  static Result<std::unique_ptr<Descriptor>> listen(EventLoop& loop, const std::string& address, std::uint16_t port);

  // May be called twice: for a proxy, and then for the server behind it. Returns whether HTTP/2 was agreed on.
  Task<Result<bool>> start_tls(TlsContext context, std::string server_name, bool offer_http2);

  Task<Result<>> accept_tls(TlsContext context);

  // Appends what has arrived to `buffer`, waiting if nothing has. Returns how much: 0 at the end of the stream.
  Task<Result<std::size_t>> read(std::string& buffer);
  Task<Result<>> write(std::string_view bytes);
  Wait readable() { return descriptor_->readable(); }

 private:
  struct FreeTls {
    void operator()(SSL* session) const;
  };
  // After an operation that moved no data: waits until it is worth repeating, or says why it is not.
  Task<Result<>> await_progress(long result, bool writing);

  std::unique_ptr<Descriptor> descriptor_;
  std::unique_ptr<SSL, FreeTls> tls_;
};

// The addresses of a host name, from /etc/hosts or DNS, or the address that `host` spells. getaddrinfo would block the
// one thread, so c-ares does it. `name_servers`, as "127.0.0.1:5353", replaces those of resolv.conf.
Task<Result<std::vector<IpAddress>>> resolve(EventLoop& loop, std::string host, std::string name_servers = "");

// Has the SOCKS 5 proxy at the other end of `socket` connect it to `server`, whose name the proxy resolves.
Task<Result<>> open_socks_tunnel(Socket& socket, const Url& proxy, const Url& server);

// A read-only mount does not stop a process from connecting to the sockets in it. An agent that looks for a reboot
// sentinel in the host's /run would so reach D-Bus, among others.
// From here on, this process and its children cannot make a Unix socket. That cannot be undone.
Result<> renounce_unix_sockets();

}  // namespace lifeboat::net

#pragma once

#include <memory>

#include "net/exchange.hpp"
#include "net/socket.hpp"

namespace lifeboat::net {

// One HTTP/2 connection. It pings a server that has gone quiet, and gives up on one that does not answer.
class Http2Connection : NonCopyable {
 public:
  static std::shared_ptr<Http2Connection> start(Loop& loop, std::unique_ptr<Socket> socket);
  virtual ~Http2Connection() = default;

  // Once closed, it takes no more requests, though those under way may still finish.
  [[nodiscard]] virtual bool is_open() const = 0;
  [[nodiscard]] virtual bool has_room() const = 0;
  virtual Task<Result<>> carry(Exchange& exchange) = 0;
};

}  // namespace lifeboat::net

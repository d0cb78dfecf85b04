#pragma once

#include <string_view>

#include "net/network.hpp"

namespace lifeboat::net {

// One request and its reply so far, whichever protocol carries them.
struct Exchange {
  const Request& request;
  const Url& server;
  const Url* forwarder = nullptr;  // A proxy that is asked for the whole URL.
  Response response;
  bool answered = false;      // Some of the reply has arrived, so the request must not be sent again.
  bool was_declined = false;  // HTTP/2 has said that the server has not processed the request.

  // Passes a piece of the body on, or keeps it, within the request's limit.
  Result<> take_body(std::string_view piece) {
    if (request.on_body && response.status == 200) {
      return request.on_body(piece);
    }
    if (response.body.size() + piece.size() > request.max_body_bytes) {
      return fail("the reply is larger than {} bytes", request.max_body_bytes);
    }
    response.body += piece;
    return {};
  }
};

}  // namespace lifeboat::net

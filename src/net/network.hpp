#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/result.hpp"
#include "core/base/time.hpp"
#include "net/url.hpp"
#include "runtime/files.hpp"
#include "runtime/non_copyable.hpp"
#include "runtime/task.hpp"

// The outside world, as the rest of Lifeboat sees it. SystemNetwork is the real one.
namespace lifeboat::net {

// Names are in lower case.
using Headers = std::vector<std::pair<std::string, std::string>>;

constexpr std::size_t max_header_bytes = 64UZ << 10U;

struct Request {
  std::string method = "GET";
  std::string target;  // Path and query, below the endpoint's own path.
  Headers headers;
  std::string body;
  Duration timeout = 10s;  // For everything from connecting to the last byte.
  std::size_t max_body_bytes = 64UZ << 10U;
  // If set, takes the body of a 200 reply piece by piece, beginning with an empty one when the headers have come. An
  // error from it ends the request.
  std::function<Result<>(std::string_view)> on_body;
  // For a method other than GET: taking effect twice does no more than taking effect once.
  bool is_idempotent = false;

  [[nodiscard]] bool is_safe_to_repeat() const { return is_idempotent || method == "GET"; }
};

struct Response {
  int status = 0;
  Headers headers;
  std::string body;
  // Whether this kind of connection notices by itself when the other end has silently gone.
  bool connection_is_probed = false;

  [[nodiscard]] std::string header(std::string_view name) const;
  [[nodiscard]] bool ok() const { return status >= 200 && status < 300; }
};

// Certificates and keys are PEM text.
struct TlsSettings {
  std::string authorities;  // Empty for the system's.
  std::string client_certificate;
  std::string client_key;
  std::string server_name;  // Empty for the URL's host.
  bool skip_verification = false;

  bool operator==(const TlsSettings&) const = default;
};

struct Endpoint {
  Url url;
  TlsSettings tls;
  std::optional<Url> proxy;
};

// Requests to one server, over connections of this client's own. If a connection turns out to have been dead, the
// request is sent again only if it is safe to repeat, or the server has said that it did not take it.
class HttpClient : NonCopyable {
 public:
  virtual ~HttpClient() = default;
  virtual Task<Result<Response>> send(Request request) = 0;
};

// Whether a person is there to see what a program says, and to answer it.
enum class Attendance : std::uint8_t { None, Watching, AtTerminal };

struct Command {
  std::string program;
  std::vector<std::string> arguments;
  Environment environment;
  Duration timeout = 30s;
  Attendance attendance = Attendance::None;
};

class Network : NonCopyable {
 public:
  virtual ~Network() = default;
  // Checks the endpoint's certificates and keys, and connects later, when there is a request.
  virtual Result<std::shared_ptr<HttpClient>> open(const Endpoint& endpoint) = 0;
  // The standard output of a program that succeeds.
  virtual Task<Result<std::string>> run(Command command) = 0;
};

// Whether `text` can be sent in a header without changing the request around it.
bool is_header_value(std::string_view text);

}  // namespace lifeboat::net

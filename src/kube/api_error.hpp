#pragma once

#include <expected>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/json.hpp"

// The API server uses one status code for several things: 429 is a budget, a webhook or overload. Callers need to tell
// those apart.
namespace lifeboat::kube {

struct ApiError {
  struct Cause {
    std::string reason;
    std::string message;
  };

  int code = 0;  // The HTTP status, or 0 if there was no usable reply.
  std::string message;
  bool is_status = false;  // Overload and proxies answer with other things than a Status object.
  std::string kind;
  std::vector<Cause> causes;
  Duration retry_after{};  // If it is throttling.

  static ApiError from_status(JsonView status, int code);
  static ApiError from_reply(int code, std::string_view body);

  [[nodiscard]] std::optional<std::string> cause(std::string_view reason) const;
  [[nodiscard]] bool is_from_admission() const;
  // The server wants fewer requests of this class.
  [[nodiscard]] bool is_throttling() const;
  // The server understood and said no, so trying again at once will not help.
  [[nodiscard]] bool is_refusal() const;
  // The request may have taken effect all the same.
  [[nodiscard]] bool is_outcome_unknown() const { return code == 0 || (code >= 500 && !is_from_admission()); }
  [[nodiscard]] std::string text() const;
};

template <class T = void>
using ApiResult = std::expected<T, ApiError>;

}  // namespace lifeboat::kube

#include "kube/api_error.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace lifeboat::kube {

ApiError ApiError::from_status(JsonView status, int code) {
  ApiError error{.code = code,
                 .message = excerpt(status["message"].text(), 400),
                 .is_status = true,
                 .kind = status["details"]["kind"].text()};
  for (const JsonView cause : status["details"]["causes"].items()) {
    error.causes.push_back({.reason = cause["reason"].text(), .message = excerpt(cause["message"].text())});
  }
  return error;
}

ApiError ApiError::from_reply(int code, std::string_view body) {
  if (const auto document = parse_json(body); document && JsonView(*document)["kind"].text() == "Status") {
    return from_status(JsonView(*document), code);
  }
  return {.code = code, .message = excerpt(body, 120)};
}

std::optional<std::string> ApiError::cause(std::string_view reason) const {
  const auto found = std::ranges::find(causes, reason, &Cause::reason);
  return found == causes.end() ? std::nullopt : std::optional(found->message);
}

bool ApiError::is_from_admission() const {
  return message.contains("admission webhook") || message.contains("failed calling webhook") ||
         message.contains("ValidatingAdmissionPolicy");
}

bool ApiError::is_throttling() const {
  return code == 429 && !is_from_admission() && !cause("DisruptionBudget") && !message.contains("disruption budget");
}

bool ApiError::is_refusal() const {
  return is_from_admission() || code == 400 || code == 403 || code == 405 || code == 413 || code == 415 || code == 422;
}

std::string ApiError::text() const { return code == 0 ? message : fmt::format("HTTP {}: {}", code, message); }

}  // namespace lifeboat::kube

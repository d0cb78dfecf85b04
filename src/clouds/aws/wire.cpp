#include "clouds/aws/wire.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "runtime/json.hpp"

namespace lifeboat::aws {
namespace {

bool is_one_of(std::string_view code, std::initializer_list<std::string_view> codes) {
  return std::ranges::count(codes, code) > 0;
}

// It is told by its code: the status is often 400.
bool is_throttling(int status, std::string_view code) {
  return status == 429 || code.contains("Throttl") ||
         is_one_of(code, {"RequestLimitExceeded", "TooManyRequestsException"});
}

Failure::Kind classify(int status, std::string_view code, std::string_view message) {
  using enum Failure::Kind;
  if (is_one_of(code, {"AccessDenied", "AccessDeniedException", "UnauthorizedOperation"})) {
    return Denied;
  }
  if (is_one_of(code, {"ExpiredToken", "ExpiredTokenException", "RequestExpired", "InvalidClientTokenId", "AuthFailure",
                       "UnrecognizedClientException", "InvalidSecurity", "SignatureDoesNotMatch",
                       "InvalidSignatureException"})) {
    return BadKeys;
  }
  if (is_one_of(code, {"InvalidInstanceID.NotFound", "InvalidInstanceID.Malformed"}) ||
      (code == "ValidationError" &&
       (message.contains("No active Lifecycle Action") || message.contains("not found")))) {
    return Absent;
  }
  const bool passing =
      status >= 500 || status == 408 || is_throttling(status, code) ||
      is_one_of(code, {"RequestTimeout", "OverLimit", "IDPCommunicationError", "ScalingActivityInProgress"});
  return passing ? Passing : Refused;
}

std::pair<std::string, std::string> code_and_message(const std::string& body) {
  if (const auto document = parse_json(body)) {
    const JsonView error(*document);
    const std::string type = error["__type"].text();
    return {type.substr(type.find('#') + 1), (error["message"].exists() ? error["message"] : error["Message"]).text()};
  }
  const Xml document = parse_xml(body).value_or(std::make_shared<pugi::xml_document>());
  const pugi::xml_node root = document->document_element();
  const pugi::xml_node error = root.first_element_by_path(root.child("Errors").empty() ? "Error" : "Errors/Error");
  return {text_at(error, "Code"), text_at(error, "Message")};
}

}  // namespace

Result<Xml> parse_xml(std::string_view text) {
  auto document = std::make_shared<pugi::xml_document>();
  const auto parsed = document->load_buffer(text.data(), text.size(), pugi::parse_default | pugi::parse_trim_pcdata,
                                            pugi::encoding_utf8);
  return parsed ? Result<Xml>(document) : fail("not XML ({})", parsed.description());
}

Failure read_failure(const net::Response& response, std::string_view secret) {
  auto [code, message] = code_and_message(response.body);
  const Failure::Kind kind = classify(response.status, code, message);
  // From here on, a complaint about a signature quotes the request's headers.
  message.resize(std::min(message.size(), message.find("The Canonical String")));
  if (!secret.empty() && (message.contains(secret) || message.contains(net::url_encode(secret)))) {
    message = "(the message is left out, since it quotes a credential)";
  }
  return {.kind = kind,
          .message = code.empty() ? fmt::format("HTTP {}", response.status)
                                  : fmt::format("{}: {}", excerpt(code, 80), excerpt(trim(message), 300)),
          .is_throttling = is_throttling(response.status, code)};
}

net::Request form_request(std::string_view action, std::string_view version, const Form& form) {
  std::string body = fmt::format("Action={}&Version={}", action, version);
  for (const auto& [name, value] : form) {
    body += fmt::format("&{}={}", name, net::url_encode(value));
  }
  return {.method = "POST",
          .target = "/",
          .headers = {{"content-type", "application/x-www-form-urlencoded; charset=utf-8"}},
          .body = std::move(body)};
}

}  // namespace lifeboat::aws

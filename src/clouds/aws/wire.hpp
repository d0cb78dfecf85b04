#pragma once

#include <cstdint>
#include <expected>
#include <initializer_list>
#include <memory>
#include <pugixml.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "net/network.hpp"

// What AWS's services have in common on the wire: forms, and errors.
namespace lifeboat::aws {

struct Failure {
  enum class Kind : std::uint8_t {
    Passing,  // No answer, a server error or throttling.
    BadKeys,
    Denied,  // An IAM permission is missing.
    Absent,  // What the call was about does not exist, or no longer.
    Refused,
  };
  Kind kind = Kind::Passing;
  std::string message;
  bool is_throttling = false;

  [[nodiscard]] const std::string& text() const { return message; }
  // The call may have taken effect all the same.
  [[nodiscard]] bool is_outcome_unknown() const { return kind == Kind::Passing && !is_throttling; }
};

template <class T = void>
using Answer = std::expected<T, Failure>;

// EC2, Auto Scaling and STS answer in XML. The error never quotes the text, which may hold a secret.
using Xml = std::shared_ptr<const pugi::xml_document>;
Result<Xml> parse_xml(std::string_view text);
// The text of the element at a path such as "instanceState/name". Whatever is missing reads as empty.
inline std::string text_at(pugi::xml_node parent, const char* path) {
  return parent.first_element_by_path(path).child_value();
}

// Servers can quote a request back, so `secret` is taken out of the message.
Failure read_failure(const net::Response& response, std::string_view secret);

using Form = std::vector<std::pair<std::string, std::string>>;

net::Request form_request(std::string_view action, std::string_view version, const Form& form);

}  // namespace lifeboat::aws

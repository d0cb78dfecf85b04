#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/result.hpp"

namespace pugi {
class xml_document;
struct xml_node_struct;
}  // namespace pugi

// EC2, Auto Scaling and STS answer in XML. This keeps the parser's header, and the checks for what is missing, out of
// their callers.
namespace lifeboat::aws {

// As JsonView: whatever is missing reads as empty.
class XmlView {
 public:
  explicit XmlView(pugi::xml_node_struct* element) : element_(element) {}

  XmlView operator[](const char* child) const;
  [[nodiscard]] bool exists() const { return element_ != nullptr; }
  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::vector<XmlView> children() const;

 private:
  pugi::xml_node_struct* element_;
};

class Xml {
 public:
  // The error never quotes the text, which may hold a secret.
  static Result<Xml> parse(std::string_view text);
  [[nodiscard]] XmlView root() const;

 private:
  explicit Xml(std::shared_ptr<pugi::xml_document> document) : document_(std::move(document)) {}

  std::shared_ptr<pugi::xml_document> document_;
};

}  // namespace lifeboat::aws

#include "clouds/aws/xml.hpp"

#include <pugixml.hpp>

#include "core/base/text.hpp"

namespace lifeboat::aws {

XmlView XmlView::operator[](const char* child) const {
  return XmlView(pugi::xml_node(element_).child(child).internal_object());
}

std::string_view XmlView::name() const { return pugi::xml_node(element_).name(); }

std::string XmlView::text() const { return std::string(trim(pugi::xml_node(element_).text().get())); }

std::vector<XmlView> XmlView::children() const {
  std::vector<XmlView> views;
  for (const pugi::xml_node child : pugi::xml_node(element_).children()) {
    if (child.type() == pugi::node_element) {
      views.emplace_back(child.internal_object());
    }
  }
  return views;
}

Result<Xml> Xml::parse(std::string_view text) {
  auto document = std::make_shared<pugi::xml_document>();
  const auto parsed = document->load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!parsed) {
    return fail("not XML ({})", parsed.description());
  }
  return Xml(std::move(document));
}

XmlView Xml::root() const { return XmlView(document_->document_element().internal_object()); }

}  // namespace lifeboat::aws

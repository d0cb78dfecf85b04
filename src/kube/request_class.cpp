#include <algorithm>
#include <span>

#include "core/base/text.hpp"
#include "kube/request_queue.hpp"

namespace lifeboat::kube {

std::string class_of(std::string_view method, std::string_view path) {
  const std::vector<std::string_view> all = split(path.substr(0, path.find('?')), '/');
  // Past "api/v1", or "apis/GROUP/VERSION".
  std::span<const std::string_view> parts =
      std::span(all).subspan(std::min(all.size(), path.starts_with("/api/") ? 2UZ : 3UZ));
  std::string_view space;
  if (parts.size() > 2 && parts[0] == "namespaces") {
    space = parts[1];
    parts = parts.subspan(2);
  }
  std::string name = fmt::format("{} {}", method, parts.empty() ? "discovery" : parts[0]);
  if (parts.size() > 2) {
    name.append("/").append(parts[2]);
  }
  if (method != "GET" && !parts.empty() && parts[0] == "pods") {
    name.append(" in ").append(space);
  }
  return name;
}

}  // namespace lifeboat::kube

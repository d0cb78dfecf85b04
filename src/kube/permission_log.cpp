#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "kube/client.hpp"

namespace lifeboat::kube {
namespace {

// From `... is forbidden: User "x" cannot patch resource "nodes/status" in API group ...`.
std::string missing_permission(const Fields& fields) {
  const auto error = std::ranges::find(fields, "error", &Field::key);
  if (error == fields.end()) {
    return "";
  }
  const std::string& text = error->value;
  const auto start = text.find("\" cannot ");
  const auto end = text.find(" in API group ", start);
  return end == std::string::npos ? "" : text.substr(start, end - start);
}

}  // namespace

Log with_each_permission_once(const Loop& loop, Log log) {
  constexpr std::size_t max_remembered = 256;
  const auto warned = std::make_shared<std::map<std::string, Instant>>();
  return Log([&loop, warned, inner = std::move(log)](Level level, std::string_view message, const Fields& fields) {
    if (std::string permission = level == Level::Warning ? missing_permission(fields) : ""; !permission.empty()) {
      std::erase_if(*warned, [&](const auto& entry) { return loop.now() - entry.second > 1h; });
      if (warned->contains(permission)) {
        level = Level::Debug;
      } else if (warned->size() < max_remembered) {
        warned->emplace(std::move(permission), loop.now());
      }
    }
    inner.write(level, message, fields);
  });
}

}  // namespace lifeboat::kube

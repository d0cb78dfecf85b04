#include "core/model/notice.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace lifeboat {
namespace {

std::uint64_t fnv1a(std::string_view text) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const char c : text) {
    hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001B3;
  }
  return hash;
}

}  // namespace

std::string notice_name(NoticeKind kind, std::string_view source, std::string_view id) {
  return fmt::format("{}-{:016x}", traits_of(kind).short_name, fnv1a(fmt::format("{}\n{}", source, id)));
}

std::string describe(const Notice& notice) {
  return notice.description.empty() ? std::string(name_of(notice.kind)) : excerpt(notice.description, 512);
}

}  // namespace lifeboat

#include "compat/nth/names.hpp"

#include <algorithm>

namespace lifeboat::nth {

// A notice's name starts with NTH's word for its kind, in lower case.
std::string kind_of(const Notice& notice) {
  std::string kind(traits_of(notice.kind).short_name);
  std::ranges::transform(kind, kind.begin(), [](char c) { return c == '-' ? '_' : static_cast<char>(c - 'a' + 'A'); });
  return kind;
}

std::string monitor_of(const Notice& notice) {
  return (notice.source == source_name::queue ? "SQS" : kind_of(notice)) + "_MONITOR";
}

}  // namespace lifeboat::nth

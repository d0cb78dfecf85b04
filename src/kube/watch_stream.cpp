#include "kube/watch_stream.hpp"

#include <boost/json/monotonic_resource.hpp>
#include <utility>

#include "core/base/text.hpp"
#include "kube/list_stream.hpp"

namespace lifeboat::kube {

Result<> WatchStream::feed(std::string_view piece) {
  while (!piece.empty()) {
    const auto end = piece.find('\n');
    partial_ += piece.substr(0, end);
    if (partial_.size() > max_object_bytes) {
      return fail("a watch event is larger than {} bytes", max_object_bytes);
    }
    if (end == std::string_view::npos) {
      break;
    }
    piece.remove_prefix(end + 1);
    const std::string line = std::exchange(partial_, {});
    RETURN_IF_ERROR(take_line(line));
  }
  return {};
}

Result<> WatchStream::take_line(std::string_view line) {
  if (trim(line).empty()) {
    return {};
  }
  std::array<unsigned char, usual_object_memory>
      room;  // NOLINT(cppcoreguidelines-pro-type-member-init): the arena fills it.
  json::monotonic_resource memory(room.data(), room.size());
  const auto document = parse_json(line, &memory);
  if (!document) {
    return fail("a watch event is {}", document.error().message);
  }
  const JsonView event(*document);
  if (!event["type"].is_text() || !event["object"].is_object()) {
    return fail("a watch event has no type or no object");
  }
  return handler_(event["type"].text(), event["object"]);
}

}  // namespace lifeboat::kube


#include <algorithm>

#include "kube/requests.hpp"

namespace lifeboat::kube {

json::object encode_condition(JsonView before, std::string_view type, bool holds, std::string_view reason,
                              std::string_view message, Time now) {
  const std::string_view status = holds ? "True" : "False";
  for (const JsonView earlier : before["conditions"].items()) {
    if (earlier["type"].text() == type && earlier["status"].text() == status) {
      now = earlier["lastTransitionTime"].time().value_or(now);
    }
  }
  return {{"type", type},
          {"status", status},
          {"reason", reason},
          {"message", message},
          {"lastTransitionTime", format_whole_seconds(now)}};
}

std::optional<Call> patch_status(const std::string& path, JsonView before, const json::object& status) {
  if (std::ranges::all_of(status, [&](const auto& field) { return before[field.key()].copy() == field.value(); })) {
    return std::nullopt;
  }
  return merge_patch(path + "/status", nested({"status"}, status));
}

}  // namespace lifeboat::kube

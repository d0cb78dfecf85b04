#include "core/base/text.hpp"
#include "store/custom_resources.hpp"
#include "store/objects.hpp"

namespace lifeboat::store {
namespace {

constexpr std::string_view by_key = "lifeboat.sh/paused-by";
constexpr std::string_view command_label = "lifeboat.sh/by-command";
constexpr std::string_view user_key = "lifeboat.sh/paused-by-user";

// Release 0.2 stored only the text for people: "alice (kubernetes-admin)", or one name where the two were the same.
std::string user_of(JsonView metadata) {
  if (const JsonView user = metadata["annotations"][user_key];
      user.exists() || !metadata["labels"][command_label].exists()) {
    return user.text();
  }
  const std::string by = metadata["annotations"][by_key].text();
  const auto opening = by.find(" (");
  return opening != std::string::npos && by.ends_with(')') ? by.substr(opening + 2, by.size() - opening - 3) : by;
}

}  // namespace

Pause decode_pause(JsonView object) {
  const JsonView metadata = object["metadata"];
  const JsonView spec = object["spec"];
  std::string error = selector_error(spec, "nodeSelector");
  Pause pause{.reason = excerpt(spec["reason"].text()),
              .by = excerpt(metadata["annotations"][by_key].text(), 128),
              .since = metadata["creationTimestamp"].time(),
              .until = spec["until"].time(),
              .selector = decode_selector(error.empty() ? spec["nodeSelector"] : JsonView()),

              .user = user_of(metadata),
              .selector_error = std::move(error)};
  return kube::with_metadata(object, std::move(pause));
}

json::object pause_object(const Pause& pause) {
  json::object metadata{{"name", pause.name}};
  metadata["labels"].emplace_object()[command_label] = "true";
  metadata["annotations"] = json::object{{by_key, pause.by}, {user_key, pause.user}};
  json::object spec{{"reason", pause.reason}};
  if (pause.until) {
    spec["until"] = format_whole_seconds(std::chrono::ceil<Seconds>(*pause.until));
  }
  if (!pause.selector.empty()) {
    spec["nodeSelector"] = selector_object(pause.selector);
  }
  return {{"apiVersion", "lifeboat.sh/v1alpha1"}, {"kind", "Pause"}, {"metadata", metadata}, {"spec", spec}};
}

kube::Call delete_pause(const Pause& pause) {
  return kube::delete_by_uid(fmt::format("{}/{}", pauses_path, net::url_encode(pause.name)), pause.uid);
}

}  // namespace lifeboat::store

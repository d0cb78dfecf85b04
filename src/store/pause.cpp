#include "store/pause.hpp"

#include "core/base/text.hpp"
#include "store/objects.hpp"

namespace lifeboat::store {
namespace {

constexpr std::string_view by_key = "lifeboat.sh/paused-by";
constexpr std::string_view command_label = "lifeboat.sh/by-command";

}  // namespace

Pause decode_pause(JsonView object) {
  const JsonView metadata = object["metadata"];
  const JsonView spec = object["spec"];
  return {.name = metadata["name"].text(),
          .resource_version = metadata["resourceVersion"].text(),
          .reason = excerpt(spec["reason"].text()),
          .by = excerpt(metadata["annotations"][by_key].text(), 128),
          .since = metadata["creationTimestamp"].time(),
          .until = spec["until"].time(),
          .selector = decode_selector(spec["nodeSelector"]),
          .is_by_command = metadata["labels"][command_label].exists()};
}

kube::Call create_pause(const Pause& pause) {
  json::object metadata{{"generateName", "pause-"}};
  metadata["labels"].emplace_object()[command_label] = "true";
  metadata["annotations"].emplace_object()[by_key] = pause.by;
  json::object spec{{"reason", pause.reason}};
  if (pause.until) {
    spec["until"] = format_whole_seconds(std::chrono::ceil<Seconds>(*pause.until));
  }
  if (!pause.selector.empty()) {
    spec["nodeSelector"] = selector_object(pause.selector);
  }
  return {.method = "POST",
          .path = std::string(pauses_path),
          .body = to_json(json::object{
              {"apiVersion", "lifeboat.sh/v1alpha1"}, {"kind", "Pause"}, {"metadata", metadata}, {"spec", spec}})};
}

}  // namespace lifeboat::store

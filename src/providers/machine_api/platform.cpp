#include "providers/machine_api/platform.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/text.hpp"
#include "store/objects.hpp"

namespace lifeboat::providers {
namespace {

std::string path_of(const Platform& platform, const Machine& machine) {
  const std::string space =
      machine.namespace_name.empty() ? "" : "/namespaces/" + net::url_encode(machine.namespace_name);
  return fmt::format("/apis/{}{}/{}/{}", machine.api_version, space, platform.resource, net::url_encode(machine.name));
}

}  // namespace

Machine decode_common(JsonView object) {
  const JsonView metadata = object["metadata"];
  return {.api_version = object["apiVersion"].text(),
          .namespace_name = metadata["namespace"].text(),
          .name = metadata["name"].text(),
          .uid = metadata["uid"].text(),
          .resource_version = metadata["resourceVersion"].text(),
          .node_name = object["status"]["nodeRef"]["name"].text(),
          .provider_id = object["spec"]["providerID"].text(),
          .hook_owner = metadata["annotations"][store::held_by_key].text(),
          .is_deleted = metadata["deletionTimestamp"].exists(),
          .is_paused = metadata["annotations"]["cluster.x-k8s.io/paused"].exists() ||
                       store::status_of(object["status"]["conditions"], "Paused") == "True",
          .is_recreated = std::ranges::any_of(metadata["ownerReferences"].items(),
                                              [](JsonView owner) { return owner["controller"].is_true(); })};
}

std::string reason_of(JsonView conditions, std::string_view type) {
  const auto all = conditions.items();
  const auto found = std::ranges::find(all, type, [](JsonView each) { return each["type"].text(); });
  return found == all.end() ? "" : (*found)["reason"].text();
}

json::value annotation_patch(std::string_view key, json::value value) {
  json::object patch;
  patch["metadata"].emplace_object()["annotations"].emplace_object()[key] = std::move(value);
  return patch;
}

kube::Call patch_hook(const Platform& platform, const Machine& machine, const std::optional<std::string>& owner) {
  json::value patch = platform.set_hook(machine, owner.has_value());
  object_at(object_at(patch.get_object()["metadata"])["annotations"])[store::held_by_key] =
      owner ? json::value(*owner) : json::value();
  return patch_machine(platform, machine, std::move(patch));
}

kube::Call patch_machine(const Platform& platform, const Machine& machine, json::value patch) {
  object_at(patch.get_object()["metadata"])["resourceVersion"] = machine.resource_version;
  return {.method = "PATCH",
          .path = path_of(platform, machine),
          .body = to_json(patch),
          .content_type = kube::content_type::merge_patch};
}

kube::Call delete_machine(const Platform& platform, const Machine& machine) {
  return {.method = "DELETE",
          .path = path_of(platform, machine),
          .body = to_json(json::object{{"preconditions", json::object{{"uid", machine.uid}}}}),
          .priority = {.purpose = kube::Purpose::Status}};
}

}  // namespace lifeboat::providers

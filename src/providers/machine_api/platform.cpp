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
  Machine machine{.api_version = object["apiVersion"].text(),
                  .namespace_name = metadata["namespace"].text(),
                  .name = metadata["name"].text(),
                  .uid = metadata["uid"].text(),
                  .resource_version = metadata["resourceVersion"].text(),
                  .node_name = object["status"]["nodeRef"]["name"].text(),
                  .provider_id = object["spec"]["providerID"].text(),
                  .hook_owner = metadata["annotations"][store::held_by_key].text(),
                  .created = metadata["creationTimestamp"].time().value_or(Time{}),
                  .is_deleted = metadata["deletionTimestamp"].exists(),
                  .is_paused = metadata["annotations"]["cluster.x-k8s.io/paused"].exists() ||
                               store::status_of(object["status"]["conditions"], "Paused") == "True",
                  .has_failed = object["status"]["phase"].text() == "Failed",
                  .is_recreated = std::ranges::any_of(metadata["ownerReferences"].items(),
                                                      [](JsonView owner) { return owner["controller"].is_true(); })};
  store::add_labels(machine.labels, metadata["labels"]);
  return machine;
}

kube::DiscoveredQuery query_for(const Platform& platform, const Scope& scope) {
  kube::DiscoveredQuery query{.what = fmt::format("the {}s", platform.kind),
                              .resource = platform.related(platform.resource)};
  if (scope.is_remote() && platform.has_hooks()) {
    query.namespace_name = scope.namespace_name;
    if (!platform.cluster_label.empty() && !scope.cluster_name.empty()) {
      query.label_selector = fmt::format("{}={}", platform.cluster_label, scope.cluster_name);
    }
  }
  return query;
}

bool is_in_scope(const Platform& platform, const Machine& machine, const Scope& scope) {
  const auto agree = [](const std::string& wanted, const std::string& found) {
    return wanted.empty() || found.empty() || wanted == found;
  };
  return !platform.has_hooks() ||
         (agree(scope.namespace_name, machine.namespace_name) && agree(scope.cluster_name, machine.cluster_name));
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

kube::Call patch_hook(const Platform& platform, const Machine& machine, const std::optional<std::string>& owner,
                      const json::value& more) {
  json::value patch = platform.set_hook(machine, owner.has_value());
  json::object& annotations = object_at(object_at(patch.get_object()["metadata"])["annotations"]);
  annotations[store::held_by_key] = owner ? json::value(*owner) : json::value();
  const JsonView others = JsonView(more)["metadata"]["annotations"];
  for (const std::string_view key : others.keys()) {
    annotations[key] = others[key].copy();
  }
  return patch_machine(platform, machine, std::move(patch));
}

kube::Call patch_machine(const Platform& platform, const Machine& machine, json::value patch) {
  object_at(patch.get_object()["metadata"])["resourceVersion"] = machine.resource_version;
  return {.method = "PATCH",
          .path = path_of(platform, machine),
          .body = to_json(patch),
          .content_type = kube::content_type::merge_patch};
}

std::optional<kube::Call> terminate_machine(const Platform& platform, const Machine& machine) {
  if (machine.is_deleted) {
    return std::nullopt;
  }
  if (json::value request = platform.ask_owner_to_end != nullptr ? platform.ask_owner_to_end(machine) : json::value();
      !request.is_null()) {
    return machine.awaits_remediation ? std::nullopt
                                      : std::optional(patch_machine(platform, machine, std::move(request)));
  }
  json::object options;
  options["preconditions"] = json::object{{"uid", machine.uid}, {"resourceVersion", machine.resource_version}};
  return kube::Call{.method = "DELETE",
                    .path = path_of(platform, machine),
                    .body = to_json(options),
                    .priority = {.purpose = kube::Purpose::Status}};
}

}  // namespace lifeboat::providers

#include "providers/machine_api/platform.hpp"

#include <utility>

#include "store/objects.hpp"

namespace lifeboat::providers {
namespace {

std::string path_of(const Platform& platform, const Machine& machine) {
  return kube::path_of(machine.api_version, machine.namespace_name, platform.resource, machine.name);
}

}  // namespace

std::string owner_key(std::string_view api_version, std::string_view kind, std::string_view namespace_name,
                      std::string_view name) {
  return fmt::format("{} {} {} {}", api_version, kind, namespace_name, name);
}

Machine decode_common(JsonView object) {
  const JsonView metadata = object["metadata"];
  Machine machine{.api_version = object["apiVersion"].text(),

                  .node_name = object["status"]["nodeRef"]["name"].text(),
                  .provider_id = object["spec"]["providerID"].text(),
                  .hook_owner = metadata["annotations"][store::held_by_key].text(),
                  .labels = store::labels_of(object),
                  .is_paused = metadata["annotations"]["cluster.x-k8s.io/paused"].exists() ||
                               store::status_of(object["status"]["conditions"], "Paused") == "True",
                  .has_failed = object["status"]["phase"].text() == "Failed",
                  .is_recreated = store::controller_of(object).exists()};
  if (const JsonView owner = store::controller_of(object); owner.exists()) {
    machine.owner =
        owner_key(owner["apiVersion"].text(), owner["kind"].text(), metadata["namespace"].text(), owner["name"].text());
  }
  return kube::with_metadata(object, std::move(machine));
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

json::value annotation_patch(std::string_view key, json::value value) {
  return nested({"metadata", "annotations", key}, std::move(value));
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
  return kube::merge_patch(path_of(platform, machine), patch);
}

std::optional<kube::Call> terminate_machine(const Platform& platform, const Machine& machine) {
  if (machine.is_deleted) {
    return std::nullopt;
  }
  if (json::value request =
          platform.request_termination != nullptr ? platform.request_termination(machine) : json::value();
      !request.is_null()) {
    return machine.awaits_remediation ? std::nullopt
                                      : std::optional(patch_machine(platform, machine, std::move(request)));
  }
  kube::Call call =
      kube::delete_by_uid(path_of(platform, machine), machine.uid,
                          nested({"preconditions", "resourceVersion"}, json::value(machine.resource_version)));
  call.priority.purpose = kube::Purpose::Status;
  return call;
}

}  // namespace lifeboat::providers

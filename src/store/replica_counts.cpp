
#include "kube/discovery.hpp"
#include "kube/paging.hpp"
#include "store/objects.hpp"
#include "store/placeholder.hpp"
#include "store/workloads.hpp"

namespace lifeboat::store {
namespace {

struct Owner {
  bool is_gone = false;
  std::optional<std::int64_t> wanted;
  std::string selector;
  std::string failure;
};

bool is_built_in(const WorkloadId& id) { return id.api_version == "apps/v1" || id.api_version == "v1"; }

// Empty if the cluster has no such kind.
Task<kube::ApiResult<std::string>> path_of_kind(kube::Client& client, WorkloadId id) {
  const std::size_t slash = id.api_version.find('/');
  if (is_built_in(id) || slash == std::string::npos) {
    co_return kube::path_of(slash == std::string::npos ? "v1" : "apps/v1", id.namespace_name, to_lower(id.kind) + "s");
  }
  const auto served = co_await kube::discover(
      client,
      {.group = id.api_version.substr(0, slash), .versions = {id.api_version.substr(slash + 1)}, .name = id.kind});
  CO_RETURN_IF_ERROR(served);
  co_return *served ? (*served)->path(id.namespace_name) : "";
}

Task<kube::ApiResult<Owner>> read_owner(kube::Client& client, WorkloadId id) {
  const auto path = co_await path_of_kind(client, id);
  if (!path || path->empty()) {
    co_return path ? kube::ApiResult<Owner>() : std::unexpected(path.error());
  }
  Owner owner{.is_gone = true};
  const auto take = [&](JsonView object) {
    const JsonView failure = condition_in(object["status"]["conditions"], "ReplicaFailure");
    owner = {.wanted = object["metadata"]["deletionTimestamp"].exists() ? 0 : object["spec"]["replicas"].integer(),
             .selector = is_built_in(id) ? encode_selector(decode_selector(object["spec"]["selector"])) : "",
             .failure = failure["status"].text() == "True" ? excerpt(failure["message"].text()) : ""};
  };
  // An empty list says that it is gone, where a 404 could be about anything on the way.
  const auto listed =
      co_await kube::list_objects(client, {.path = *path, .field_selector = "metadata.name=" + id.name}, take);
  if (!listed && listed.error().code != 403 && listed.error().code != 404) {
    co_return std::unexpected(listed.error());
  }
  co_return listed ? owner : Owner{};
}

std::string why_not_ready(const Pod& pod, JsonView object) {
  if (const std::string why = why_unscheduled(object); !why.empty()) {
    return fmt::format("pod {} is Pending: {}", pod.name, why);
  }
  for (const JsonView container : object["status"]["containerStatuses"].items()) {
    if (const std::string reason = container["state"]["waiting"]["reason"].text(); !reason.empty()) {
      return fmt::format("pod {} is in {}", pod.name, excerpt(reason, 64));
    }
  }
  return fmt::format("pod {} is not Ready", pod.name);
}

}  // namespace

Task<Replicas> count_replicas(kube::Client& client, WorkloadId id, Time drain_began) {
  const auto owner = co_await read_owner(client, id);
  if (!owner) {
    co_return Replicas{.why = "it cannot be read: " + excerpt(owner.error().text())};
  }
  Replicas replicas{.is_read = true, .wanted = owner->wanted, .why = owner->failure};
  const auto take = [&](JsonView object) {
    if (const Pod pod = decode_pod(object); workload_id_of(pod) == id && !pod.deletion && !pod.finished) {
      replicas.count(pod, drain_began);
      if (!pod.ready && (replicas.why.empty() || pod.node_name.empty())) {
        replicas.why = why_not_ready(pod, object);
      }
    }
  };
  const auto listed = co_await kube::list_objects(
      client, {.path = kube::path_of("v1", id.namespace_name, "pods"), .label_selector = owner->selector}, take);
  if (!listed) {
    co_return Replicas{.why = "its pods cannot be read: " + excerpt(listed.error().text())};
  }
  // Pods that live on without it have some other owner, whose wishes are unknown.
  if (owner->is_gone && replicas.ready + replicas.unready == 0) {
    replicas.wanted = 0;
  }
  co_return replicas;
}

}  // namespace lifeboat::store

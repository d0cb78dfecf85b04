#include <fmt/core.h>

#include "kube/discovery.hpp"
#include "kube/paging.hpp"
#include "kube/requests.hpp"
#include "store/objects.hpp"
#include "store/workloads.hpp"

namespace lifeboat::store {
namespace {

bool is_built_in(const WorkloadId& id) {
  return id.api_version == "apps/v1" || (id.api_version == "v1" && id.kind == "ReplicationController");
}

// The selector only narrows a list of pods, so the terms that are not of the form key=value can be left out.
Workload decode_scale(JsonView scale) {
  Workload workload{.replicas = scale["spec"]["replicas"].integer().value_or(0), .max_unavailable = 1};
  const std::string selector = scale["status"]["selector"].text();
  for (const std::string_view term : split(selector, ',')) {
    const std::vector<std::string_view> sides = split(term, '=');
    if (sides.size() == 2 && term.find_first_of("!() ") == std::string_view::npos) {
      workload.selector.push_back({.key = std::string(sides.front()), .values = {std::string(sides.back())}});
    }
  }
  return kube::with_metadata(scale, std::move(workload));
}

}  // namespace

// Empty if the cluster has no such kind.
Task<kube::ApiResult<std::string>> OwnerReader::path_of_kind(WorkloadId id) {
  const std::size_t slash = id.api_version.find('/');
  if (is_built_in(id) || slash == std::string::npos) {
    co_return kube::path_of(slash == std::string::npos ? "v1" : "apps/v1", id.namespace_name, to_lower(id.kind) + "s");
  }
  const std::pair kind(id.api_version, id.kind);
  while (!plurals_.try_emplace(kind).second) {
    if (const std::string& plural = plurals_.at(kind); !plural.empty()) {
      co_return kube::Served{.api_version = id.api_version, .plural = plural}.path(id.namespace_name);
    }
    co_await discovered_.wait();
  }
  const OnExit let_others_ask([&] {
    std::erase_if(plurals_, [&](const auto& entry) { return entry.first == kind && entry.second.empty(); });
    discovered_.notify();
  });
  const auto served = co_await kube::discover(
      client_,
      {.group = id.api_version.substr(0, slash), .versions = {id.api_version.substr(slash + 1)}, .name = id.kind});
  CO_RETURN_IF_ERROR(served);
  plurals_[kind] = *served ? (*served)->plural : "";
  co_return *served ? (*served)->path(id.namespace_name) : "";
}

Task<kube::ApiResult<OwnerLookup>> OwnerReader::read(WorkloadId id) {
  const auto path = co_await path_of_kind(id);
  if (!path || path->empty()) {
    co_return path ? kube::ApiResult<OwnerLookup>() : std::unexpected(path.error());
  }
  const auto scale = co_await client_.call({.path = fmt::format("{}/{}/scale", *path, net::url_encode(id.name))});
  if (scale || (scale.error().code != 403 && scale.error().code != 404)) {
    co_return scale ? kube::ApiResult<OwnerLookup>({.owner = decode_scale(JsonView(*scale))})
                    : std::unexpected(scale.error());
  }
  const bool may_have_scale = scale.error().code == 403;
  OwnerLookup found{.is_gone = true};
  const auto take = [&](JsonView object) {
    const Workload workload{
        .selector = is_built_in(id) ? decode_selector(object["spec"]["selector"]) : std::vector<Requirement>{},
        .replicas = object["spec"]["replicas"].integer(),
        .max_unavailable = may_have_scale ? std::optional(1) : std::nullopt};
    found = {.owner = kube::with_metadata(object, workload)};
  };
  // An empty list says that it is gone, where a 404 could be about anything on the way.
  const auto listed =
      co_await kube::list_objects(client_, {.path = *path, .field_selector = "metadata.name=" + id.name}, take);
  if (listed) {
    co_return found;
  }
  if (listed.error().code != 403 && listed.error().code != 404) {
    co_return std::unexpected(listed.error());
  }
  co_return OwnerLookup{
      .is_gone = !may_have_scale && is_built_in(id),
      .refusal = may_have_scale ? fmt::format("Lifeboat may not read the scale of {}", id.text()) : ""};
}

}  // namespace lifeboat::store

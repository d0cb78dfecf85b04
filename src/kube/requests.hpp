#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kube/client.hpp"

// The paths and the bodies of the API's usual requests, and the metadata of its objects.
namespace lifeboat::kube {

// `api_version` is "v1" or "apps/v1". Without a namespace it is of all, and without a name of the collection.
inline std::string path_of(std::string_view api_version, std::string_view namespace_name, std::string_view plural,
                           std::string_view name = "") {
  return fmt::format("/{}/{}{}/{}{}", api_version.contains('/') ? "apis" : "api", api_version,
                     namespace_name.empty() ? "" : "/namespaces/" + net::url_encode(namespace_name),
                     net::url_encode(plural), name.empty() ? "" : "/" + net::url_encode(name));
}

inline Call merge_patch(std::string path, const json::value& patch, Purpose purpose = Priority{}.purpose) {
  return {"PATCH", std::move(path), to_json(patch), "application/merge-patch+json", {.purpose = purpose}};
}

inline Call strategic_patch(std::string path, const json::value& patch, Purpose purpose = Priority{}.purpose) {
  return {"PATCH", std::move(path), to_json(patch), "application/strategic-merge-patch+json", {.purpose = purpose}};
}

// For a POST that can be sent twice: a review, or the creation of an object whose name the client has chosen.
inline Call idempotent_post(std::string path, const json::value& object, Purpose purpose = Priority{}.purpose) {
  return {.method = "POST",
          .path = std::move(path),
          .body = to_json(object),
          .priority = {.purpose = purpose},
          .is_idempotent = true};
}

// A namesake with another UID is safe from it.
inline Call delete_by_uid(std::string path, const std::string& uid, json::object options = {}) {
  object_at(options["preconditions"])["uid"] = uid;
  return {.method = "DELETE", .path = std::move(path), .body = to_json(options)};
}

// For the deletion of something that may be gone already.
template <class T>
ApiResult<> ignore_not_found(const ApiResult<T>& reply) {
  return reply || reply.error().code == 404 ? ApiResult<>() : std::unexpected(reply.error());
}

// `item`, with those fields of the object's metadata that its type has.
template <class T>
T with_metadata(JsonView object, T item) {
  const JsonView metadata = object["metadata"];
  item.name = metadata["name"].text();
  item.resource_version = metadata["resourceVersion"].text();
  if constexpr (requires { item.namespace_name; }) {
    item.namespace_name = metadata["namespace"].text();
  }
  if constexpr (requires { item.uid; }) {
    item.uid = metadata["uid"].text();
  }
  if constexpr (requires { item.generation; }) {
    item.generation = metadata["generation"].integer().value_or(0);
  }
  if constexpr (requires { item.created; }) {
    item.created = metadata["creationTimestamp"].time().value_or(Time{});
  }
  if constexpr (requires { item.is_deleted; }) {
    item.is_deleted = metadata["deletionTimestamp"].exists();
  }
  return item;
}

// With generateName, a creation that is sent again after a lost reply makes a second object. With a name that the
// client has chosen, it meets the first.
// `prefix`, and enough random characters that no other object has the name.
std::string random_name(std::string_view prefix, Loop& loop);

// Creates `object`, which has such a name, at most once, and returns it as stored. It tries again for a while if no
// answer comes. After an error for which is_outcome_unknown() holds, the object may exist.
Task<ApiResult<json::value>> create_once(Client& client, std::string collection_path, json::object object);

// For the status of Lifeboat's own resources. `before` is the status as it is stored.
// It keeps its transition time for as long as it keeps its status.
json::object encode_condition(JsonView before, std::string_view type, bool holds, std::string_view reason,
                              std::string_view message, Time now);

// Empty if the object at `path` has that status already.
std::optional<Call> patch_status(const std::string& path, JsonView before, const json::object& status);

}  // namespace lifeboat::kube

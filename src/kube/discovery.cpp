#include "kube/discovery.hpp"

namespace lifeboat::kube {

Task<ApiResult<std::optional<std::string>>> discover_version(Client& client, std::string_view group,
                                                             std::span<const std::string_view> versions,
                                                             std::string_view resource) {
  for (const std::string_view version : versions) {
    const auto reply = co_await client.call({.path = fmt::format("/apis/{}/{}", group, version)});
    if (!reply && reply.error().code != 404) {
      co_return std::unexpected(reply.error());
    }
    for (const JsonView each : reply ? JsonView(*reply)["resources"].items() : std::vector<JsonView>{}) {
      if (each["name"].text() == resource) {
        co_return std::string(version);
      }
    }
  }
  co_return std::nullopt;
}

}  // namespace lifeboat::kube

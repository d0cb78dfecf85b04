#include "kube/paging.hpp"

namespace lifeboat::kube {

Task<ApiResult<std::string>> list_objects(Client& client, std::string path, std::string filter, bool from_cache,
                                          std::function<void(JsonView)> take, int page_size) {
  constexpr int most_pages = 10'000;
  std::string position = from_cache ? "&resourceVersion=0" : "";
  for (int page = 0; page < most_pages; ++page) {
    const auto reply =
        co_await client.call({.path = fmt::format("{}?limit={}{}{}", path, page_size, position, filter)});
    if (!reply) {
      co_return std::unexpected(reply.error());
    }
    const JsonView list(*reply);
    const std::string version = list["metadata"]["resourceVersion"].text();
    // Taking some other document for an empty list would declare a node drained.
    if (version.empty() || !list["kind"].text().ends_with("List")) {
      co_return std::unexpected(ApiError{.message = "the reply is not a list"});
    }
    for (const JsonView object : list["items"].items()) {
      take(object);
    }
    const std::string next = list["metadata"]["continue"].text();
    if (next.empty()) {
      co_return version;
    }
    position = "&continue=" + net::url_encode(next);
  }
  co_return std::unexpected(ApiError{.message = "the list does not end"});
}

}  // namespace lifeboat::kube

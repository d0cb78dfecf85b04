#include "kube/paging.hpp"

#include "kube/list_stream.hpp"

namespace lifeboat::kube {

Task<ApiResult<std::string>> list_objects(Client& client, Query query, std::function<void(JsonView)> take,
                                          int page_size) {
  constexpr int max_pages = 10'000;
  std::string position;
  if (query.start_from_cache) {
    position = query.not_older_than.empty()
                   ? "&resourceVersion=0"
                   : "&resourceVersionMatch=NotOlderThan&resourceVersion=" + net::url_encode(query.not_older_than);
  }
  for (int page = 0; page < max_pages; ++page) {
    ListStream items(take);
    const auto read = co_await client.call_in_pieces(
        {.path = fmt::format("{}?limit={}{}{}", query.path, page_size, position, query.filter())},
        [&](std::string_view piece) { return items.feed(piece); });
    const auto reply = read ? items.finish() : Result<json::value>();
    if (!read || !reply) {
      co_return std::unexpected(read ? ApiError{.message = reply.error().message} : read.error());
    }
    const JsonView list(*reply);
    const std::string version = list["metadata"]["resourceVersion"].text();
    // Taking some other document for an empty list would declare a node drained.
    if (version.empty() || !list["kind"].text().ends_with("List")) {
      co_return std::unexpected(ApiError{.message = "the reply is not a list"});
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

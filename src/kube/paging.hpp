#pragma once

#include <functional>
#include <string>

#include "kube/client.hpp"
#include "kube/reflector.hpp"
#include "kube/requests.hpp"

namespace lifeboat::kube {

// Goes through what the query matches, page by page, and returns the list's resourceVersion.
Task<ApiResult<std::string>> list_objects(Client& client, Query query, std::function<void(JsonView)> take,
                                          int page_size = 500);

template <class T>
Task<ApiResult<std::vector<T>>> list_all(Client& client, Query query, T (*decode)(JsonView)) {
  std::vector<T> items;
  CO_RETURN_IF_ERROR(
      co_await list_objects(client, std::move(query), [&](JsonView object) { items.push_back(decode(object)); }));
  co_return items;
}

}  // namespace lifeboat::kube

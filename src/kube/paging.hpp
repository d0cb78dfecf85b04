#pragma once

#include <functional>
#include <string>

#include "kube/client.hpp"

namespace lifeboat::kube {

// Goes through a collection page by page, and returns the list's resourceVersion. `filter` is empty, or more of the
// query, starting with "&". With `from_cache`, the server may answer from its cache.
Task<ApiResult<std::string>> list_objects(Client& client, std::string path, std::string filter, bool from_cache,
                                          std::function<void(JsonView)> take, int page_size = 500);

}  // namespace lifeboat::kube

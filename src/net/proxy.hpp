#pragma once

#include <optional>

#include "net/url.hpp"
#include "runtime/files.hpp"

namespace lifeboat::net {

// The proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY choose for `target`, if any.
Result<std::optional<Url>> proxy_for(const Url& target, const Environment& environment);

}  // namespace lifeboat::net

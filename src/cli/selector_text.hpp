#pragma once

#include <string_view>
#include <vector>

#include "core/base/result.hpp"
#include "core/model/selector.hpp"

// A label selector as kubectl's -l takes it: "pool=db,zone in (a,b),!spare". An object stores one as terms.
namespace lifeboat::cli {

Result<std::vector<Requirement>> parse_selector(std::string_view text);

}  // namespace lifeboat::cli

#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace lifeboat {

// core/stages/stages.cpp runs them in this order.
enum class Stage : std::uint8_t { Cordon, Prepare, Evict, Detach, Act, Verify, Restore, Settle };

constexpr auto stage_names =
    std::to_array<std::string_view>({"cordon", "prepare", "evict", "detach", "act", "verify", "restore", "settle"});

}  // namespace lifeboat

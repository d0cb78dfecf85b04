#pragma once

#include <set>

#include "cloud.hpp"
#include "store.hpp"

namespace lifeboat::simulation {

constexpr std::string_view persons_taint = "example.invalid/reserved";

struct Leftover {
  int promise = 0;
  std::string what;
};

// The first thing that is not as it would be had Lifeboat never been there. `set_aside` are the nodes that a person
// has cordoned and tainted, which must still be so.
std::optional<Leftover> find_leftover(const Store& store, const Cloud& cloud, const std::set<std::string>& set_aside);

}  // namespace lifeboat::simulation

#pragma once

#include <span>
#include <string_view>

// Each target gives any bytes to one of our parsers, and to the code that acts on what it returns. It aborts if one
// of that parser's promises is broken.
namespace lifeboat::fuzz {

struct Target {
  std::string_view name;
  void (*run)(std::string_view input);
};

std::span<const Target> targets();

}  // namespace lifeboat::fuzz

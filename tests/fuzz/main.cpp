#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "runtime/files.hpp"
#include "targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using lifeboat::fuzz::Target;
  static const auto target = std::ranges::find(
      lifeboat::fuzz::targets(), lifeboat::Environment::of_this_process().get("FUZZ_TARGET"), &Target::name);
  if (target == lifeboat::fuzz::targets().end()) {
    __builtin_trap();
  }
  target->run({reinterpret_cast<const char*>(data), size});
  return 0;
}

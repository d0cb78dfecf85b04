#include <gtest/gtest.h>

#include <filesystem>

#include "../fuzz/targets.hpp"
#include "runtime/files.hpp"

namespace lifeboat {
namespace {

// The seeds, and every input that has ever broken a target.
TEST(FuzzTargets, PassTheirCorpus) {
  for (const fuzz::Target& target : fuzz::targets()) {
    int inputs = 0;
    for (const auto& entry : std::filesystem::directory_iterator(std::filesystem::path(FUZZ_CORPUS) / target.name)) {
      target.run(read_file(entry.path()).value());
      ++inputs;
    }
    EXPECT_GT(inputs, 0) << target.name;
  }
}

}  // namespace
}  // namespace lifeboat

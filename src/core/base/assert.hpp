#pragma once

#include <stdexcept>
#include <string>

// Some things cannot happen unless Lifeboat's own code is wrong, and carrying on past one could evict the wrong pod.
// An assertion stops the task in which that happens. It throws, so that the fault stays with one node. Never assert on
// what a server or a person sent: that is an error value.
namespace lifeboat {

// `guarantee` says what should hold, as a sentence.
inline void assert_that(bool holds, const char* guarantee) {
  if (!holds) {
    throw std::logic_error(std::string("an assertion failed: ") + guarantee);
  }
}

// For the end of a switch that names every value.
[[noreturn]] inline void assert_exhaustive() {
  throw std::logic_error("an assertion failed: a switch names every value");
}

}  // namespace lifeboat

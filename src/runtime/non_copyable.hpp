#pragma once

#include <utility>

namespace lifeboat {

// For objects that running tasks point to, and that must therefore stay where they are.
class NonCopyable {
 public:
  NonCopyable() = default;
  NonCopyable(const NonCopyable&) = delete;
  NonCopyable(NonCopyable&&) = delete;
  NonCopyable& operator=(const NonCopyable&) = delete;
  NonCopyable& operator=(NonCopyable&&) = delete;

 protected:
  ~NonCopyable() = default;
};

// Runs a function when its scope ends, which for a coroutine includes being cancelled.
template <class Function>
class OnExit : NonCopyable {
 public:
  explicit OnExit(Function function) : function_(std::move(function)) {}
  ~OnExit() { function_(); }

 private:
  Function function_;
};

}  // namespace lifeboat

#pragma once

#include <utility>

namespace lifeboat {

// For objects that running tasks point to, and that must therefore stay where they are.
class Pinned {
 public:
  Pinned() = default;
  Pinned(const Pinned&) = delete;
  Pinned(Pinned&&) = delete;
  Pinned& operator=(const Pinned&) = delete;
  Pinned& operator=(Pinned&&) = delete;

 protected:
  ~Pinned() = default;
};

// Runs a function when its scope ends, which for a coroutine includes being cancelled.
template <class Function>
class OnExit : Pinned {
 public:
  explicit OnExit(Function function) : function_(std::move(function)) {}
  ~OnExit() { function_(); }

 private:
  Function function_;
};

}  // namespace lifeboat

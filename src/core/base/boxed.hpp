#pragma once

#include <memory>
#include <optional>
#include <utility>

namespace lifeboat {

// As std::optional, but its value is on the heap. A cache holds thousands of Nodes, and few of them have a record or an
// operation, for which each would otherwise keep a kilobyte of room.
template <class T>
class Boxed {
 public:
  Boxed() = default;
  Boxed(T value) : value_(std::make_unique<T>(std::move(value))) {}
  Boxed(const std::optional<T>& value) : value_(value ? std::make_unique<T>(*value) : nullptr) {}
  Boxed(const Boxed& other) : value_(other ? std::make_unique<T>(*other) : nullptr) {}
  Boxed(Boxed&&) noexcept = default;
  Boxed& operator=(Boxed other) noexcept {
    value_ = std::move(other.value_);
    return *this;
  }
  ~Boxed() = default;

  explicit operator bool() const { return value_ != nullptr; }
  T& operator*() { return *value_; }
  const T& operator*() const { return *value_; }
  T* operator->() { return value_.get(); }
  const T* operator->() const { return value_.get(); }
  [[nodiscard]] std::optional<T> copy() const { return value_ ? std::optional(*value_) : std::nullopt; }
  void reset() { value_.reset(); }
  bool operator==(const Boxed& other) const { return value_ && other ? *value_ == *other : !value_ && !other; }

 private:
  std::unique_ptr<T> value_;
};

}  // namespace lifeboat

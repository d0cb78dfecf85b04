#pragma once

#include <algorithm>
#include <functional>
#include <list>
#include <memory>
#include <utility>

// Callbacks that end with their owner, so that a destroyed task is never called.
namespace lifeboat {

template <class T>
class Listeners {
 public:
  // It must not subscribe to the same list: taking a note and waking a task is all that it should do.
  using Listener = std::function<void(const T*)>;
  // The listener is called for as long as this is held.
  using Subscription = std::shared_ptr<Listener>;

  [[nodiscard]] Subscription subscribe(Listener listener) {
    auto subscription = std::make_shared<Listener>(std::move(listener));
    std::erase_if(listeners_, [](const auto& each) { return each.expired(); });
    listeners_.push_back(subscription);
    return subscription;
  }

  // For a listener that has no use for the null pointer, which stands for a change to the collection as a whole.
  [[nodiscard]] Subscription subscribe_to_items(std::function<void(const T&)> listener) {
    return subscribe(
        [listener = std::move(listener)](const T* item) { return item != nullptr ? listener(*item) : void(); });
  }

  [[nodiscard]] bool has_no_listener() const {
    return std::ranges::all_of(listeners_, [](const auto& each) { return each.expired(); });
  }

  void notify(const T* item) const {
    for (const auto& each : listeners_) {
      if (const auto listener = each.lock()) {
        (*listener)(item);
      }
    }
  }

 private:
  std::list<std::weak_ptr<Listener>> listeners_;
};

}  // namespace lifeboat

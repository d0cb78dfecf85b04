#include "runtime/loop.hpp"

#include <utility>

namespace lifeboat {

Wait Loop::sleep(Duration duration) { return sleep_until(now() + duration); }

Wait Loop::sleep_until(Instant instant) { return {*this, instant, nullptr}; }

Wait Loop::yield() { return sleep_until(now()); }

void Loop::defer_delete(std::shared_ptr<void> object) {
  if (running_group_ != nullptr) {
    deferred_deletions_.push_back(std::move(object));
  }
}

std::optional<Instant> Loop::run_due() {
  // Bounded, so that busy coroutines cannot keep the loop from its sockets.
  constexpr int batch = 256;
  for (int resumed = 0; !queue_.empty(); ++resumed) {
    const auto [ticket, waiter] = *queue_.begin();
    if (resumed == batch || ticket.first > now()) {
      return ticket.first;
    }
    queue_.erase(queue_.begin());
    running_group_ = waiter.group;
    waiter.coroutine.resume();
    running_group_ = nullptr;
    deferred_deletions_.clear();
  }
  return std::nullopt;
}

Signal::~Signal() {
  for (Wait* waiter : waiters_) {
    waiter->place_.reset();
  }
}

void Signal::notify() {
  while (!waiters_.empty()) {
    notify_one();
  }
}

void Signal::notify_one() {
  if (!waiters_.empty()) {
    Wait* waiter = waiters_.front();
    waiter->withdraw();
    waiter->enqueue(loop_.now());
  }
}

Wait Signal::wait() { return wait_until(std::nullopt); }

Wait Signal::wait_until(std::optional<Instant> limit) { return {loop_, limit, this}; }

Wait Signal::wait_for(Duration limit) { return wait_until(loop_.now() + limit); }

void Wait::await_suspend(std::coroutine_handle<> waiter) {
  waiter_ = {.coroutine = waiter, .group = loop_.running_group_};
  if (until_) {
    enqueue(*until_);
  }
  if (signal_ != nullptr) {
    place_ = signal_->waiters_.insert(signal_->waiters_.end(), this);
  }
}

void Wait::enqueue(Instant when) {
  ticket_ = Loop::Ticket{when, loop_.tickets_issued_++};
  loop_.queue_.emplace(*ticket_, waiter_);
}

void Wait::withdraw() {
  if (ticket_) {
    loop_.queue_.erase(*ticket_);
    ticket_.reset();
  }
  if (place_) {
    signal_->waiters_.erase(*place_);
    place_.reset();
  }
}

}  // namespace lifeboat

#include "net/event_loop.hpp"

#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <span>

#include "runtime/files.hpp"
#include "runtime/task_group.hpp"

namespace lifeboat::net {
namespace {

sigset_t stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  return signals;
}

}  // namespace

EventLoop::EventLoop() : epoll_(::epoll_create1(EPOLL_CLOEXEC)), generator_(std::random_device{}()) {
  // A write to a closed connection is an error value like any other.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  // From here on these wait for stop_requested(), even as PID 1, or if the shell that started us ignores them.
  const sigset_t signals = stop_signals();
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

EventLoop::~EventLoop() { ::close(epoll_); }

Instant EventLoop::now() const { return std::chrono::steady_clock::now(); }

Time EventLoop::wall_time() const { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

double EventLoop::random() { return std::uniform_real_distribution<double>()(generator_); }

void EventLoop::run(Task<> task) {
  TaskGroup group(*this);
  group.spawn(std::move(task));
  for (auto next = run_due(); group.size() > 0; next = run_due()) {
    wait_for_descriptors(next);
  }
}

void EventLoop::wait_for_descriptors(std::optional<Instant> limit) const {
  const Duration timeout = limit ? std::clamp<Duration>(std::chrono::ceil<Duration>(*limit - now()), 0ms, 1h) : 1h;
  std::array<epoll_event, 32> events{};
  const int count = ::epoll_wait(epoll_, events.data(), events.size(), static_cast<int>(timeout.count()));
  for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(std::max(count, 0)))) {
    Descriptor& descriptor = *static_cast<Descriptor*>(event.data.ptr);
    descriptor.hung_up_ = (event.events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0;
    if ((event.events & EPOLLIN) != 0 || descriptor.hung_up_) {
      descriptor.input_unnoticed_ = !descriptor.reading_.is_awaited();
      descriptor.reading_.notify();
    }
    if ((event.events & EPOLLOUT) != 0 || descriptor.hung_up_) {
      descriptor.writing_.notify();
    }
  }
}

Task<Result<>> EventLoop::stop_requested() {
  const sigset_t signals = stop_signals();
  const auto source = Descriptor::adopt(*this, ::signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC));
  CO_RETURN_IF_ERROR_WHILE("waiting for signals", source);
  co_await (*source)->readable();
  co_return {};
}

Result<std::unique_ptr<Descriptor>> Descriptor::adopt(EventLoop& loop, int number) {
  if (number < 0) {
    return fail("{}", errno_text());
  }
  auto descriptor = std::make_unique<Descriptor>(loop, number);
  epoll_event interest{.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, .data = {.ptr = descriptor.get()}};
  if (::epoll_ctl(loop.epoll_, EPOLL_CTL_ADD, number, &interest) != 0) {
    return fail("{}", errno_text());
  }
  return descriptor;
}

Wait Descriptor::readable() {
  const bool ready = input_unnoticed_ || hung_up_;
  input_unnoticed_ = false;
  return reading_.wait_until(ready ? std::optional(loop_.now()) : std::nullopt);
}

Descriptor::~Descriptor() {
  // Closing alone would not do it while a child that is being spawned holds a copy.
  ::epoll_ctl(loop_.epoll_, EPOLL_CTL_DEL, number_, nullptr);
  ::close(number_);
}

}  // namespace lifeboat::net

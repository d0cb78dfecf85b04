#include "net/event_loop.hpp"

#include <nss.h>
#include <unistd.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/signal_set.hpp>
#include <csignal>
#include <random>

#include "runtime/task_group.hpp"

namespace lifeboat::net {
namespace {

namespace asio = boost::asio;
using ErrorCode = boost::system::error_code;

// Shared with Asio's handler, which may run after the coroutine that waited has been cancelled.
struct Lookup {
  explicit Lookup(Loop& loop) : done(loop) {}
  Signal done;
  Result<std::vector<IpAddress>> addresses;
};

}  // namespace

struct EventLoop::Reactor {
  asio::io_context context{1};
  asio::executor_work_guard<asio::io_context::executor_type> keep_running{context.get_executor()};
  std::minstd_rand generator{std::random_device{}()};
};

EventLoop::EventLoop() : reactor_(std::make_unique<Reactor>()) {
  // A write to a closed connection is an error value like any other.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  // A static binary cannot load the host's other name service modules.
  __nss_configure_lookup("hosts", "files dns");
}

EventLoop::~EventLoop() = default;

Instant EventLoop::now() const { return std::chrono::steady_clock::now(); }

Time EventLoop::wall_time() const { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

double EventLoop::random() { return std::uniform_real_distribution<double>()(reactor_->generator); }

void EventLoop::run(Task<> task) {
  TaskGroup group(*this);
  group.spawn(std::move(task));
  for (auto next = run_due(); group.size() > 0; next = run_due()) {
    if (!next) {
      reactor_->context.run_one();
    } else if (*next > now()) {
      reactor_->context.run_one_until(*next);
    } else {
      reactor_->context.poll();
    }
  }
}

Task<> EventLoop::stop_requested() {
  const auto received = std::make_shared<Signal>(*this);
  asio::signal_set signals(reactor_->context, SIGTERM, SIGINT);
  signals.async_wait([received](ErrorCode, int) { received->notify(); });
  co_await received->wait();
}

Task<Result<std::vector<IpAddress>>> EventLoop::resolve(std::string host) {
  if (const auto literal = IpAddress::parse(host)) {
    co_return std::vector{*literal};
  }
  const auto lookup = std::make_shared<Lookup>(*this);
  asio::ip::tcp::resolver resolver(reactor_->context);
  resolver.async_resolve(host, "", asio::ip::tcp::resolver::flags{},
                         [lookup](ErrorCode error, const asio::ip::tcp::resolver::results_type& results) {
                           for (const auto& result : results) {
                             if (const auto address = IpAddress::parse(result.endpoint().address().to_string())) {
                               lookup->addresses->push_back(*address);
                             }
                           }
                           if (error) {
                             lookup->addresses = fail("looking up the name: {}", error.message());
                           }
                           lookup->done.notify();
                         });
  co_await lookup->done.wait();
  co_return lookup->addresses;
}

struct Descriptor::State {
  asio::posix::basic_stream_descriptor<asio::io_context::executor_type> stream;
  int number = -1;
};

Descriptor::Descriptor(EventLoop& loop)
    : loop_(loop), state_(std::make_unique<State>(decltype(State::stream)(loop.reactor_->context))) {}

Descriptor::~Descriptor() = default;

Result<std::unique_ptr<Descriptor>> Descriptor::adopt(EventLoop& loop, int number) {
  auto descriptor = std::make_unique<Descriptor>(loop);
  ErrorCode error;
  if (descriptor->state_->stream.assign(number, error); error) {
    ::close(number);
    return fail("{}", error.message());
  }
  descriptor->state_->number = number;
  return descriptor;
}

int Descriptor::number() const { return state_->number; }

Task<> Descriptor::readable() { return ready_for(false); }

Task<> Descriptor::writable() { return ready_for(true); }

Task<> Descriptor::ready_for(bool writing) {
  const auto ready = std::make_shared<Signal>(loop_);
  using Base = asio::posix::descriptor_base;
  state_->stream.async_wait(writing ? Base::wait_write : Base::wait_read, [ready](ErrorCode) { ready->notify(); });
  co_await ready->wait();
}

}  // namespace lifeboat::net

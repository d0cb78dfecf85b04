#include <ares.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/ioctl.h>

#include <cstring>
#include <map>
#include <optional>

#include "net/socket.hpp"
#include "runtime/task_group.hpp"

namespace lifeboat::net {
namespace {

using Addresses = Result<std::vector<IpAddress>>;

constexpr std::size_t max_addresses = 16;

IpAddress address_of(const ares_addrinfo_node& entry) {
  IpAddress address{.v6 = entry.ai_family == AF_INET6};
  if (address.v6) {
    std::memcpy(address.bytes.data(), &reinterpret_cast<const sockaddr_in6*>(entry.ai_addr)->sin6_addr, 16);
  } else {
    std::memcpy(address.bytes.data(), &reinterpret_cast<const sockaddr_in*>(entry.ai_addr)->sin_addr, 4);
  }
  return address;
}

// One name, on a c-ares channel of its own. So a changed resolv.conf counts at once, and cancelling is destroying.
class Lookup : NonCopyable {
 public:
  explicit Lookup(EventLoop& loop) : loop_(loop), changed_(loop), tasks_(loop) {}
  ~Lookup() {
    if (channel_ != nullptr) {
      ::ares_destroy(channel_);
    }
  }

  Task<Addresses> run(std::string host, std::string name_servers) {
    ares_options options{.sock_state_cb = on_socket, .sock_state_cb_data = this};
    int status = ::ares_init_options(&channel_, &options, ARES_OPT_SOCK_STATE_CB);
    if (status == ARES_SUCCESS && !name_servers.empty()) {
      status = ::ares_set_servers_ports_csv(channel_, name_servers.c_str());
    }
    if (status != ARES_SUCCESS) {
      co_return fail("{}", ::ares_strerror(status));
    }
    const ares_addrinfo_hints hints{.ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
    ::ares_getaddrinfo(channel_, host.c_str(), nullptr, &hints, on_answer, this);
    while (!answer_) {
      timeval longest{.tv_sec = 1};
      timeval until_retry{};
      const timeval& pause = *::ares_timeout(channel_, &longest, &until_retry);
      co_await changed_.wait_for(std::chrono::ceil<Duration>(Seconds{pause.tv_sec} + (pause.tv_usec * 1us)));
      ::ares_process_fd(channel_, ARES_SOCKET_BAD, ARES_SOCKET_BAD);
    }
    co_return std::move(*answer_);
  }

 private:
  static void on_answer(void* self, int status, int /*timeouts*/, ares_addrinfo* found) {
    std::vector<IpAddress> addresses;
    for (const ares_addrinfo_node* entry = found != nullptr ? found->nodes : nullptr;
         entry != nullptr && addresses.size() < max_addresses; entry = entry->ai_next) {
      addresses.push_back(address_of(*entry));
    }
    if (found != nullptr) {
      ::ares_freeaddrinfo(found);
    }
    static_cast<Lookup*>(self)->finish(status == ARES_SUCCESS ? Addresses(addresses)
                                                              : fail("{}", ::ares_strerror(status)));
  }

  // c-ares closes its sockets itself, so the loop waits on copies, which last as long as the lookup.
  static void on_socket(void* self, ares_socket_t socket, int readable, int writable) {
    Lookup& lookup = *static_cast<Lookup*>(self);
    if (readable == 0 && writable == 0) {
      lookup.open_.erase(socket);
    } else if (!lookup.open_.contains(socket)) {
      auto copy = Descriptor::adopt(lookup.loop_, ::fcntl(socket, F_DUPFD_CLOEXEC, 0));
      if (!copy) {
        lookup.finish(std::unexpected(copy.error()));
        return;
      }
      const std::shared_ptr<Descriptor> descriptor = lookup.open_[socket] = std::move(*copy);
      lookup.tasks_.spawn(lookup.serve(socket, descriptor, false));
      lookup.tasks_.spawn(lookup.serve(socket, descriptor, true));
    }
  }

  Task<> serve(ares_socket_t socket, std::shared_ptr<Descriptor> descriptor, bool writes) {
    // The number alone is not enough: c-ares can close a socket and get the same number for the next.
    const auto is_open = [&] { return open_.contains(socket) && open_.at(socket) == descriptor; };
    while (is_open()) {
      ::ares_process_fd(channel_, writes ? ARES_SOCKET_BAD : socket, writes ? socket : ARES_SOCKET_BAD);
      // Over TCP c-ares reads one piece at a time, and the loop tells of new input only once.
      int unread = 0;
      if (!writes && ::ioctl(descriptor->number(), FIONREAD, &unread) == 0 && unread > 0) {
        co_await loop_.yield();
      } else {
        co_await (writes ? descriptor->writable() : descriptor->readable());
      }
    }
  }

  void finish(Addresses answer) {
    answer_ = std::move(answer);
    changed_.notify();
  }

  EventLoop& loop_;
  ares_channel channel_ = nullptr;
  std::optional<Addresses> answer_;
  std::map<ares_socket_t, std::shared_ptr<Descriptor>> open_;
  Signal changed_;
  TaskGroup tasks_;
};

}  // namespace

Task<Result<std::vector<IpAddress>>> resolve(EventLoop& loop, std::string host, std::string name_servers) {
  if (const auto literal = IpAddress::parse(host)) {
    co_return std::vector{*literal};
  }
  Lookup lookup(loop);
  auto addresses = co_await lookup.run(std::move(host), std::move(name_servers));
  co_return addresses ? std::move(addresses) : fail_while("looking up the name", addresses.error());
}

}  // namespace lifeboat::net

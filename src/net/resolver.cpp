#include "net/resolver.hpp"

#include <fcntl.h>
#include <netdb.h>
#include <nss.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstring>
#include <system_error>
#include <thread>

#include "runtime/files.hpp"

namespace lifeboat::net {
namespace {

constexpr int most_lookups = 32;

struct Answer {
  int status = 0;
  std::size_t count = 0;
  std::array<IpAddress, 16> addresses;
};

std::atomic<int> lookups_under_way = 0;

IpAddress address_of(const addrinfo& entry) {
  IpAddress address{.v6 = entry.ai_family == AF_INET6};
  if (address.v6) {
    std::memcpy(address.bytes.data(), &reinterpret_cast<const sockaddr_in6*>(entry.ai_addr)->sin6_addr, 16);
  } else {
    std::memcpy(address.bytes.data(), &reinterpret_cast<const sockaddr_in*>(entry.ai_addr)->sin_addr, 4);
  }
  return address;
}

// getaddrinfo blocks and cannot be cancelled, so it gets a thread that nobody waits for. The two sides share only a
// pipe, which the answer fits in one piece.
void look_up(const std::string& host, int pipe) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  Answer answer{.status = ::getaddrinfo(host.c_str(), nullptr, &hints, &found)};
  for (const addrinfo* entry = found; entry != nullptr && answer.count < answer.addresses.size();
       entry = entry->ai_next) {
    answer.addresses.at(answer.count++) = address_of(*entry);
  }
  ::freeaddrinfo(found);
  [[maybe_unused]] const auto written = ::write(pipe, &answer, sizeof answer);
  ::close(pipe);
  --lookups_under_way;
}

Result<std::unique_ptr<Descriptor>> start_lookup(EventLoop& loop, const std::string& host) {
  // A static binary cannot load the host's other name service modules.
  [[maybe_unused]] static const int configured = __nss_configure_lookup("hosts", "files dns");
  std::array<int, 2> ends{};
  if (lookups_under_way >= most_lookups) {
    return fail("too many lookups are unanswered");
  }
  if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) {
    return fail("{}", errno_text());
  }
  auto reader = Descriptor::adopt(loop, ends[0]);
  try {
    std::thread(look_up, host, ends[1]).detach();
    ++lookups_under_way;
  } catch (const std::system_error& error) {
    ::close(ends[1]);
    return fail("{}", error.what());
  }
  return reader;
}

}  // namespace

Task<Result<std::vector<IpAddress>>> resolve(EventLoop& loop, std::string host) {
  if (const auto literal = IpAddress::parse(host)) {
    co_return std::vector{*literal};
  }
  const auto reader = start_lookup(loop, host);
  if (!reader) {
    co_return fail_while("looking up the name", reader.error());
  }
  co_await (*reader)->readable();
  Answer answer{.status = EAI_FAIL};
  if (::read((*reader)->number(), &answer, sizeof answer) != sizeof answer || answer.status != 0) {
    co_return fail("looking up the name: {}", ::gai_strerror(answer.status));
  }
  co_return std::vector(answer.addresses.begin(), answer.addresses.begin() + answer.count);
}

}  // namespace lifeboat::net

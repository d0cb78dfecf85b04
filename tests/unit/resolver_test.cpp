// Name lookups, against a DNS server on loopback that the test itself runs.

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "net/socket.hpp"
#include "runtime/task_group.hpp"

namespace lifeboat::net {
namespace {

using namespace std::string_literals;

constexpr std::size_t header_size = 12;

// Has the address 127.0.0.42 for names that start with "api" or "big". For "big", only over TCP. "mute" is not
// answered.
std::string answer_to(const std::string& query, bool over_tcp) {
  const std::size_t name_end = query.find('\0', header_size);
  const std::string label = query.substr(header_size + 1, static_cast<std::size_t>(query[header_size]));
  const bool is_known = label == "api" || label == "big";
  const bool is_cut = label == "big" && !over_tcp;
  const bool has_address = is_known && !is_cut && query[name_end + 2] == 1;
  std::string reply = query.substr(0, 2) + (is_cut ? "\x83" : "\x81") + (is_known ? "\x80" : "\x83") + "\0\1\0"s +
                      (has_address ? '\1' : '\0') + "\0\0\0\0"s + query.substr(header_size, name_end + 5 - header_size);
  reply += has_address ? "\xC0\x0C\0\1\0\1\0\0\0\1\0\4\x7F\0\0\x2A"s : "";
  return label == "mute" ? "" : reply;
}

struct Resolver : testing::Test {
  std::unique_ptr<Descriptor> bound(int type) {
    auto socket = Descriptor::adopt(loop, ::socket(AF_INET, type | SOCK_NONBLOCK, 0)).value();
    socklen_t size = sizeof address;
    if (::bind(socket->number(), reinterpret_cast<sockaddr*>(&address), size) != 0) {
      return nullptr;
    }
    ::getsockname(socket->number(), reinterpret_cast<sockaddr*>(&address), &size);
    return socket;
  }

  void SetUp() override {
    // The port that is free for TCP can be taken for UDP.
    for (int attempt = 0; attempt < 20 && !udp; ++attempt) {
      address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
      tcp = bound(SOCK_STREAM);
      udp = bound(SOCK_DGRAM);
    }
    ASSERT_TRUE(tcp && udp);
    ::listen(tcp->number(), 1);
    servers.spawn(serve_udp());
    servers.spawn(serve_tcp());
  }

  [[nodiscard]] Task<> serve_udp() const {
    for (std::array<char, 512> buffer{};;) {
      sockaddr_in peer{};
      socklen_t size = sizeof peer;
      const auto count =
          ::recvfrom(udp->number(), buffer.data(), buffer.size(), 0, reinterpret_cast<sockaddr*>(&peer), &size);
      if (count < 0) {
        co_await udp->readable();
      } else if (const std::string reply = answer_to({buffer.data(), static_cast<std::size_t>(count)}, false);
                 !reply.empty()) {
        ::sendto(udp->number(), reply.data(), reply.size(), 0, reinterpret_cast<sockaddr*>(&peer), size);
      }
    }
  }

  Task<> serve_tcp() {
    co_await tcp->readable();
    const auto peer = Descriptor::adopt(loop, ::accept4(tcp->number(), nullptr, nullptr, SOCK_NONBLOCK)).value();
    for (std::array<char, 256> buffer{};;) {
      const auto peeked = ::recv(peer->number(), buffer.data(), buffer.size(), MSG_PEEK);
      if (peeked < 2 || peeked < 2 + buffer[1]) {
        co_await peer->readable();
        continue;
      }
      const auto length = static_cast<std::size_t>(static_cast<unsigned char>(buffer[1]));
      ::recv(peer->number(), buffer.data(), 2 + length, 0);
      const std::string reply = answer_to({&buffer[2], length}, true);
      const std::string framed = "\0"s + static_cast<char>(reply.size()) + reply;
      ::send(peer->number(), framed.data(), framed.size(), 0);
    }
  }

  Task<> look_up(std::string host, Duration limit) {
    outcome = co_await within(loop, limit, resolve(loop, host, fmt::format("127.0.0.1:{}", ntohs(address.sin_port))));
  }

  EventLoop loop;
  sockaddr_in address{};
  std::unique_ptr<Descriptor> udp;
  std::unique_ptr<Descriptor> tcp;
  std::optional<Result<std::vector<IpAddress>>> outcome;
  TaskGroup servers{loop};
};

TEST_F(Resolver, FindsANameOverUdpAndWhereThatIsCutShortOverTcp) {
  for (const char* host : {"api.example.test.", "big.example.test."}) {
    loop.run(look_up(host, 1min));
    EXPECT_EQ(outcome.value().value(), std::vector{IpAddress::parse("127.0.0.42").value()}) << host;
  }
}

TEST_F(Resolver, SaysThatANameDoesNotExist) {
  loop.run(look_up("other.example.test.", 1min));
  EXPECT_EQ(outcome.value().error().message, "looking up the name: Domain name not found");
}

TEST_F(Resolver, ALookupThatHangsCanBeCancelledAndHoldsUpNoOther) {
  loop.run(look_up("mute.example.test.", 50ms));
  EXPECT_FALSE(outcome);
  loop.run(look_up("localhost", 1min));
  EXPECT_EQ(std::ranges::count(outcome.value().value(), IpAddress::parse("127.0.0.1").value()), 1);
}

}  // namespace
}  // namespace lifeboat::net

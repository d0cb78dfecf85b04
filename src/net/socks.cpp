#include <arpa/inet.h>

#include <array>

#include "net/socket.hpp"

// RFC 1928, and RFC 1929 for the password.
namespace lifeboat::net {
namespace {

using namespace std::string_literals;

constexpr std::size_t longest_field = 255;
constexpr char no_authentication = 0;
constexpr char by_password = 2;
enum class AddressType : char { Ipv4 = 1, Name = 3, Ipv6 = 4 };

std::string with_length(std::string_view field) { return static_cast<char>(field.size()) + std::string(field); }

std::string address_of(const Url& server) {
  std::array<char, 16> bytes{};
  const std::string port = {static_cast<char>(server.port >> 8U), static_cast<char>(server.port)};
  if (::inet_pton(AF_INET, server.host.c_str(), bytes.data()) == 1) {
    return std::to_underlying(AddressType::Ipv4) + std::string(bytes.data(), 4) + port;
  }
  if (::inet_pton(AF_INET6, server.host.c_str(), bytes.data()) == 1) {
    return std::to_underlying(AddressType::Ipv6) + std::string(bytes.data(), bytes.size()) + port;
  }
  return std::to_underlying(AddressType::Name) + with_length(server.host) + port;
}

// The last reply ends with an address, whose type says how long it is.
std::size_t length_of_verdict(const std::string& reply) {
  constexpr std::size_t head = 4;
  constexpr std::size_t port = 2;
  if (reply.size() <= head) {
    return head + 1;
  }
  const auto type = static_cast<AddressType>(reply[head - 1]);
  if (type == AddressType::Name) {
    return head + 1 + static_cast<unsigned char>(reply[head]) + port;
  }
  return head + (type == AddressType::Ipv6 ? 16 : 4) + port;
}

// The second byte of the reply, which is its answer.
Task<Result<char>> ask(Socket& socket, std::string question, bool is_last = false) {
  CO_RETURN_IF_ERROR(co_await socket.write(question));
  std::string reply;
  while (reply.size() < (is_last ? length_of_verdict(reply) : 2)) {
    if (const auto count = co_await socket.read(reply); !count || *count == 0) {
      co_return count ? fail("it closed the connection") : std::unexpected(count.error());
    }
  }
  co_return reply[1];
}

}  // namespace

Task<Result<>> open_socks_tunnel(Socket& socket, const Url& proxy, const Url& server) {
  const std::size_t colon = std::min(proxy.user_info.find(':'), proxy.user_info.size());
  const std::string user = proxy.user_info.substr(0, colon);
  const std::string password = proxy.user_info.substr(std::min(colon + 1, proxy.user_info.size()));
  if (std::max({user.size(), password.size(), server.host.size()}) > longest_field) {
    co_return fail("SOCKS takes no name or password of more than {} bytes", longest_field);
  }
  auto answer = co_await ask(socket, "\x05" + with_length(user.empty() ? "\0"s : "\0\x02"s));
  if (answer == by_password && !user.empty()) {
    answer = co_await ask(socket, "\x01" + with_length(user) + with_length(password));
  }
  if (answer != no_authentication) {
    co_return answer ? fail("it does not accept these credentials, or is no SOCKS 5 proxy")
                     : std::unexpected(answer.error());
  }
  answer = co_await ask(socket, "\x05\x01\0"s + address_of(server), true);
  if (answer != '\0') {
    co_return answer ? fail("it could not connect (SOCKS error {})", static_cast<int>(*answer))
                     : std::unexpected(answer.error());
  }
  co_return {};
}

}  // namespace lifeboat::net

#include "net/address.hpp"

#include <arpa/inet.h>

namespace lifeboat::net {

std::optional<IpAddress> IpAddress::parse(const std::string& text) {
  IpAddress address{.v6 = text.contains(':')};
  if (::inet_pton(address.v6 ? AF_INET6 : AF_INET, text.c_str(), address.bytes.data()) != 1) {
    return std::nullopt;
  }
  return address;
}

bool IpAddress::shares_prefix(const IpAddress& other, unsigned bits) const {
  if (v6 != other.v6 || bits > (v6 ? 128U : 32U)) {
    return false;
  }
  for (unsigned bit = 0; bit < bits; ++bit) {
    const unsigned difference = bytes.at(bit / 8) ^ other.bytes.at(bit / 8);
    if ((difference & (0x80U >> (bit % 8))) != 0) {
      return false;
    }
  }
  return true;
}

bool is_loopback(const std::string& host) {
  const auto address = IpAddress::parse(host);
  return host == "localhost" ||
         (address && (address->v6 ? address == IpAddress::parse("::1") : address->bytes[0] == 127));
}

}  // namespace lifeboat::net

#include "net/crypto.hpp"

#include <openssl/evp.h>

#include <vector>

namespace lifeboat::net {

std::string base64_encode(std::string_view bytes) {
  const std::vector<unsigned char> input(bytes.begin(), bytes.end());
  std::vector<unsigned char> output((input.size() / 3 * 4) + 5);
  const int length = EVP_EncodeBlock(output.data(), input.data(), static_cast<int>(input.size()));
  return {output.begin(), output.begin() + length};
}

std::optional<std::string> base64_decode(std::string_view text) {
  std::vector<unsigned char> input(text.begin(), text.end());
  std::erase_if(input, [](unsigned char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
  if (input.empty()) {
    return "";
  }
  std::vector<unsigned char> output(input.size());
  int length = EVP_DecodeBlock(output.data(), input.data(), static_cast<int>(input.size()));
  if (length < 3) {
    return std::nullopt;
  }
  // OpenSSL counts the padding as data.
  length -= (input.back() == '=' ? 1 : 0) + (input[input.size() - 2] == '=' ? 1 : 0);
  return std::string(output.begin(), output.begin() + length);
}

}  // namespace lifeboat::net

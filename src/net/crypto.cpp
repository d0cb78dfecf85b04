#include "net/crypto.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <array>
#include <vector>

namespace lifeboat::net {
namespace {

std::string digest_of(std::string_view bytes, const EVP_MD* kind) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned length = 0;
  EVP_Digest(bytes.data(), bytes.size(), digest.data(), &length, kind, nullptr);
  return {digest.begin(), digest.begin() + length};
}

}  // namespace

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

std::string sha1(std::string_view bytes) { return digest_of(bytes, EVP_sha1()); }

std::string sha256(std::string_view bytes) { return digest_of(bytes, EVP_sha256()); }

std::string hmac_sha256(std::string_view key, std::string_view bytes) {
  const std::vector<unsigned char> input(bytes.begin(), bytes.end());
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), input.data(), input.size(), digest.data(), nullptr);
  return {digest.begin(), digest.end()};
}

std::string random_bytes(std::size_t count) {
  std::vector<unsigned char> bytes(count);
  return RAND_bytes(bytes.data(), static_cast<int>(count)) == 1 ? std::string(bytes.begin(), bytes.end()) : "";
}

std::string to_hex(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) {
    text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  }
  return text;
}

}  // namespace lifeboat::net

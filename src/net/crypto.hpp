#pragma once

#include <optional>
#include <string>
#include <string_view>

// The hashes and encodings that signing and credentials need, without OpenSSL's headers.
namespace lifeboat::net {

std::string base64_encode(std::string_view bytes);
// Ignores white space.
std::optional<std::string> base64_decode(std::string_view text);

// These give raw bytes.
std::string sha1(std::string_view bytes);
std::string sha256(std::string_view bytes);
std::string hmac_sha256(std::string_view key, std::string_view bytes);
// Empty if the system has no randomness to give.
std::string random_bytes(std::size_t count);
std::string to_hex(std::string_view bytes);

}  // namespace lifeboat::net

// Sprig's encodings, checksums and random text.

#include <algorithm>
#include <bitset>
#include <cctype>
#include <random>

#include "compat/nth/templates/functions.hpp"
#include "compat/nth/templates/printing.hpp"
#include "compat/nth/templates/runes.hpp"
#include "net/crypto.hpp"

namespace lifeboat::templates {
namespace {

using Yields = Function::Yields;

constexpr std::string_view base32_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";

// Sprig gives the complaint as the result.
std::string not_of_base(int base, std::size_t position) {
  return fmt::format("illegal base{} data at input byte {}", base, position);
}

Value to_base32(Call& c) {
  std::string bits;
  for (const char byte : c.text(0)) {
    bits += std::bitset<8>(static_cast<unsigned char>(byte)).to_string();
  }
  std::string text;
  for (std::size_t at = 0; at < bits.size(); at += 5) {
    text += base32_digits[std::bitset<5>(fmt::format("{:0<5}", bits.substr(at, 5))).to_ulong()];
  }
  return text.append((8 - (text.size() % 8)) % 8, '=');
}

Value from_base32(Call& c) {
  const std::string text = c.text(0);
  const std::size_t end = std::min(text.find_first_not_of(base32_digits), text.size());
  if (text.find_first_not_of('=', end) != std::string::npos || text.size() % 8 != 0) {
    return not_of_base(32, end < text.size() ? end : end / 8 * 8);
  }
  std::string bits;
  for (const char digit : text.substr(0, end)) {
    bits += std::bitset<5>(base32_digits.find(digit)).to_string();
  }
  std::string bytes;
  for (std::size_t at = 0; at + 8 <= bits.size(); at += 8) {
    bytes += static_cast<char>(std::bitset<8>(bits.substr(at, 8)).to_ulong());
  }
  return bytes;
}

Value from_base64(Call& c) {
  const std::string text = c.text(0);
  const auto bad = text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=\r\n");
  const auto bytes = bad == std::string::npos ? net::base64_decode(text) : std::nullopt;
  return bytes.value_or(not_of_base(64, bad != std::string::npos ? bad : text.size() / 4 * 4));
}

Value adler32(Call& c) {
  constexpr std::uint32_t prime = 65521;
  std::uint32_t low = 1;
  std::uint32_t high = 0;
  for (const char byte : c.text(0)) {
    low = (low + static_cast<unsigned char>(byte)) % prime;
    high = (high + low) % prime;
  }
  return std::to_string((high << 16U) | low);
}

Value from_json(Call& c) {
  const auto parsed = parse_json(c.text(0));
  return parsed ? decode_json(*parsed, c.context) : c.fail_or(parsed.error().message, {});
}

template <class Number>
Number random_from(Number least, Number most) {
  std::random_device source;
  return std::uniform_int_distribution<Number>(least, most)(source);
}

// Of the bytes for which `is_wanted` holds.
std::string random_text(std::size_t length, int (*is_wanted)(int)) {
  std::mt19937 generator(std::random_device{}());
  std::string text;
  while (text.size() < length) {
    const auto byte = static_cast<unsigned char>(generator());
    text.append(is_wanted == nullptr || is_wanted(byte) != 0 ? 1 : 0, static_cast<char>(byte));
  }
  return text;
}

Value random_uuid(Call& /*call*/) {
  const std::string hex = net::to_hex(random_text(16, nullptr));
  return fmt::format("{}-{}-4{}-{:x}{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(13, 3), random_from(8, 11),
                     hex.substr(17, 3), hex.substr(20));
}

Value random_integer(Call& c) {
  return c.integer(0) < c.integer(1) ? int_value(random_from(c.integer(0), c.integer(1) - 1))
                                     : c.fail("the range is empty");
}

Value shuffled(Call& c) {
  std::u32string runes = runes_of(c.text(0));
  std::ranges::shuffle(runes, std::mt19937(std::random_device{}()));
  return text_of_runes(runes);
}

constexpr auto of_encodings = std::to_array<Function>({
    {"b64enc", 1, 1, [](Call& c) -> Value { return net::base64_encode(c.text(0)); }},
    {"b64dec", 1, 1, from_base64},
    {"b32enc", 1, 1, to_base32},
    {"b32dec", 1, 1, from_base32},
    {"sha1sum", 1, 1, [](Call& c) -> Value { return net::to_hex(net::sha1(c.text(0))); }},
    {"sha256sum", 1, 1, [](Call& c) -> Value { return net::to_hex(net::sha256(c.text(0))); }},
    {"adler32sum", 1, 1, adler32},
    {"toJson", 1, 1, [](Call& c) -> Value { return encode_json(c[0], {}); }, Yields::Json},
    {"toRawJson", 1, 1, [](Call& c) -> Value { return encode_json(c[0], {.escapes_html = false}); }, Yields::Json},
    {"toPrettyJson", 1, 1, [](Call& c) -> Value { return encode_json(c[0], {.is_indented = true}); }, Yields::Json},
    {"fromJson", 1, 1, from_json},
    {"uuidv4", 0, 0, random_uuid},
    {"randAlpha", 1, 1, [](Call& c) -> Value { return random_text(c.count(0), ::isalpha); }},
    {"randAlphaNum", 1, 1, [](Call& c) -> Value { return random_text(c.count(0), ::isalnum); }},
    {"randNumeric", 1, 1, [](Call& c) -> Value { return random_text(c.count(0), ::isdigit); }},
    {"randAscii", 1, 1, [](Call& c) -> Value { return random_text(c.count(0), ::isprint); }},
    {"randBytes", 1, 1, [](Call& c) -> Value { return net::base64_encode(random_text(c.count(0), nullptr)); }},
    {"randInt", 2, 2, random_integer},
    {"shuffle", 1, 1, shuffled},
});

}  // namespace

std::span<const Function> encoding_functions() { return of_encodings; }

}  // namespace lifeboat::templates

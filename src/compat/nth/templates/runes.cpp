#include "compat/nth/templates/runes.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <vector>

namespace lifeboat::templates {
namespace {

utf8proc_int32_t code_of(char32_t rune) { return static_cast<utf8proc_int32_t>(rune); }

std::u32string decode(std::string_view text, std::u32string_view for_bad_byte) {
  const std::vector<utf8proc_uint8_t> bytes(text.begin(), text.end());
  std::u32string runes;
  for (utf8proc_ssize_t at = 0; at < std::ssize(bytes);) {
    utf8proc_int32_t code = 0;
    const utf8proc_ssize_t length = utf8proc_iterate(bytes.data() + at, std::ssize(bytes) - at, &code);
    if (length > 0) {
      runes += static_cast<char32_t>(code);
    } else {
      runes += for_bad_byte;
    }
    at += std::max<utf8proc_ssize_t>(length, 1);
  }
  return runes;
}

}  // namespace

std::u32string runes_of(std::string_view text) { return decode(text, {&bad_rune, 1}); }

std::string without_bad_bytes(std::string_view text) { return text_of_runes(decode(text, {})); }

std::string text_of_runes(std::u32string_view runes) {
  std::string text;
  for (const char32_t rune : runes) {
    std::array<utf8proc_uint8_t, 4> bytes{};
    const auto length =
        utf8proc_encode_char(code_of(utf8proc_codepoint_valid(code_of(rune)) ? rune : bad_rune), bytes.data());
    text.append(bytes.begin(), bytes.begin() + length);
  }
  return text;
}

// Go has no capital for the sharp s.
char32_t upper_of(char32_t rune) {
  return rune == U'\u00DF' ? rune : static_cast<char32_t>(utf8proc_toupper(code_of(rune)));
}

char32_t lower_of(char32_t rune) { return static_cast<char32_t>(utf8proc_tolower(code_of(rune))); }

std::string_view category_of(char32_t rune) { return utf8proc_category_string(code_of(rune)); }

bool is_space(char32_t rune) {
  return (rune >= '\t' && rune <= '\r') || rune == 0x85 || category_of(rune).starts_with('Z');
}

bool is_printable(char32_t rune) {
  return rune == ' ' || std::string_view("LMNPS").contains(category_of(rune).front());
}

}  // namespace lifeboat::templates

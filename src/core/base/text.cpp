#include "core/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace lifeboat {
namespace {

bool is_alphanumeric(char c) { return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

// Of one character's bytes.
std::uint32_t code_point(std::string_view character) {
  const auto lead = static_cast<unsigned char>(character.front());
  std::uint32_t code = character.size() == 1 ? lead : lead & (0x7FU >> character.size());
  for (const char next : character.substr(1)) {
    code = (code << 6U) | (static_cast<unsigned char>(next) & 0x3FU);
  }
  return code;
}

// The length of the UTF-8 character that starts `text`, or 0 if it is not one.
std::size_t character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) {
    return 1;
  }
  const std::size_t length = 2U + (lead >= 0xE0 ? 1U : 0U) + (lead >= 0xF0 ? 1U : 0U);
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) {
    return 0;
  }
  if (!std::ranges::all_of(text.substr(1, length - 1), continues_character)) {
    return 0;
  }
  const std::uint32_t code = code_point(text.substr(0, length));
  const bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return overlong || surrogate || code > 0x10FFFF ? 0 : length;
}

// What a terminal would obey: both ranges of control characters, and those that break or reverse a line.
bool is_control(std::string_view character) {
  const auto is_between = [&](std::string_view first, std::string_view last) {
    return character >= first && character <= last;
  };
  return character < " " || is_between("\x7F", "\xC2\x9F") || character == "\xD8\x9C" ||
         is_between("\xE2\x80\x8E", "\xE2\x80\x8F") ||
         is_between("\xE2\x80\xA8", "\xE2\x80\xAE") ||  // NOLINT(misc-misleading-bidirectional)
         is_between("\xE2\x81\xA6", "\xE2\x81\xA9");    // NOLINT(misc-misleading-bidirectional)
}

// With "?" for each byte that is not UTF-8, and what `replace` gives for each control character.
template <class Replace>
std::string with_controls_replaced(std::string_view text, Replace replace) {
  std::string shown;
  shown.reserve(text.size());
  while (!text.empty()) {
    const std::string_view character = text.substr(0, character_length(text));
    if (character.empty()) {
      shown += '?';
    } else if (is_control(character)) {
      shown += replace(character);
    } else {
      shown += character;
    }
    text.remove_prefix(std::max(character.size(), 1UZ));
  }
  return shown;
}

}  // namespace

std::string without_controls(std::string_view text) {
  return with_controls_replaced(text, [](std::string_view /*character*/) { return ' '; });
}

std::string with_controls_escaped(std::string_view json_text) {
  return with_controls_replaced(
      json_text, [](std::string_view character) { return fmt::format("\\u{:04x}", code_point(character)); });
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const auto first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) {
    return {};
  }
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string to_lower(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) {
    if (c >= 'A' && c <= 'Z') {
      c = static_cast<char>(c - 'A' + 'a');
    }
  }
  return lowered;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const auto end = std::min(text.find(separator), text.size());
    if (const auto part = trim(text.substr(0, end)); !part.empty()) {
      parts.push_back(part);
    }
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string joined;
  for (const auto& part : parts) {
    if (&part != &parts.front()) {
      joined += separator;
    }
    joined += part;
  }
  return joined;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) {
    text.remove_prefix(1);
  }
  std::int64_t value = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || stop != text.end()) {
    return std::nullopt;
  }
  return value;
}

std::string excerpt(std::string_view text, std::size_t max_bytes) {
  constexpr std::string_view ellipsis = "...";
  text = trim(text);
  const bool too_long = text.size() > max_bytes;
  const std::size_t room = too_long ? max_bytes - std::min(max_bytes, ellipsis.size()) : max_bytes;
  std::size_t cut = std::min(room, text.size());
  while (cut > 0 && cut < text.size() && continues_character(text[cut])) {
    --cut;
  }
  std::string shown = without_controls(text.substr(0, cut));
  if (too_long) {
    shown += ellipsis.substr(0, max_bytes);
  }
  // A control character at either end has become a space, which an excerpt of this would lose.
  shown = std::string(trim(shown));
  return shown;
}

std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

bool is_label_value(std::string_view text) {
  const auto allowed = [](char c) { return is_alphanumeric(c) || c == '-' || c == '_' || c == '.'; };
  return !text.empty() && text.size() <= 63 && is_alphanumeric(text.front()) && is_alphanumeric(text.back()) &&
         std::ranges::all_of(text, allowed);
}

}  // namespace lifeboat

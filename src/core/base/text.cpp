#include "core/base/text.hpp"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <charconv>

namespace lifeboat {
namespace {

bool is_alphanumeric(char c) { return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

// What a terminal would obey: both ranges of control characters, and those that break or reverse a line.
bool is_control(std::int32_t code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || code == 0x61C || code == 0x200E || code == 0x200F ||
         (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

// With "?" for each byte that is not UTF-8, and what `replace` gives for each control character.
template <class Replace>
std::string with_controls_replaced(std::string_view text, Replace replace) {
  std::string shown;
  shown.reserve(text.size());
  while (!text.empty()) {
    std::int32_t code = 0;
    const auto length =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
    const std::string_view character = length > 0 ? text.substr(0, static_cast<std::size_t>(length)) : "?";
    shown += length > 0 && is_control(code) ? replace(code) : std::string(character);
    text.remove_prefix(character.size());
  }
  return shown;
}

}  // namespace

std::string without_controls(std::string_view text) {
  return with_controls_replaced(text, [](std::int32_t /*code*/) { return std::string(" "); });
}

std::string with_controls_escaped(std::string_view json_text) {
  return with_controls_replaced(json_text, [](std::int32_t code) { return fmt::format("\\u{:04x}", code); });
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string to_lower(std::string_view text) {
  std::string lowered(text);
  std::ranges::transform(text, lowered.begin(),
                         [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; });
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
    joined.append(&part == &parts.front() ? "" : separator).append(part);
  }
  return joined;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) {
    text.remove_prefix(1);
  }
  std::int64_t value = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && stop == text.end() ? std::optional(value) : std::nullopt;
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
  return std::string(trim(shown));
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

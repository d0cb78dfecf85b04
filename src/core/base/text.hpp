#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Small operations on text. Most of it comes from servers and people, and is bounded and cleaned before it is shown or
// stored.
namespace lifeboat {

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);

// The trimmed, non-empty parts of `text`.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

// A whole decimal number, with an optional sign and nothing around it.
std::optional<std::int64_t> parse_integer(std::string_view text);

// Whether the byte is of a UTF-8 character, and not its first.
constexpr bool continues_character(char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80; }

// Makes foreign text safe to show or store: one line of valid UTF-8, of at most `max_bytes`.
std::string excerpt(std::string_view text, std::size_t max_bytes = 256);

// Foreign text at its full length and spacing: each character that a terminal or a chat would obey becomes a
// space.
std::string without_controls(std::string_view text);
// JSON text with those characters as \u escapes, so that it means the same and is safe to print.
std::string with_controls_escaped(std::string_view json_text);

// "1 pod", "2 pods".
std::string count_of(std::size_t count, std::string_view noun);

// Whether Kubernetes accepts `text` as the value of a label or taint.
bool is_label_value(std::string_view text);

}  // namespace lifeboat

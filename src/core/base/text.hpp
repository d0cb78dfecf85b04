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

// Makes foreign text safe to show or store: one line of valid UTF-8, of at most `max_bytes`.
std::string excerpt(std::string_view text, std::size_t max_bytes = 256);

// "1 pod", "2 pods".
std::string count_of(std::size_t count, std::string_view noun);

// Whether Kubernetes accepts `text` as the value of a label or taint.
bool is_label_value(std::string_view text);

}  // namespace lifeboat

#pragma once

#include <string>
#include <string_view>

// Go counts and converts text by its code points, which it calls runes.
namespace lifeboat::templates {

constexpr char32_t bad_rune = 0xFFFD;

// Each byte that is not UTF-8 gives a bad_rune.
std::u32string runes_of(std::string_view text);
std::string text_of_runes(std::u32string_view runes);
std::string without_bad_bytes(std::string_view text);

char32_t upper_of(char32_t rune);
char32_t lower_of(char32_t rune);
// Unicode's general category, such as "Lu".
std::string_view category_of(char32_t rune);
bool is_space(char32_t rune);
bool is_printable(char32_t rune);

}  // namespace lifeboat::templates

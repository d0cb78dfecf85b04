// Sprig's functions that know of letter case and of words.

#include <algorithm>

#include "compat/nth/templates/functions.hpp"
#include "compat/nth/templates/runes.hpp"

namespace lifeboat::templates {
namespace {

constexpr char32_t dropped = 0x110000;

bool is_upper(char32_t rune) { return category_of(rune) == "Lu"; }
bool is_connector(char32_t rune) { return rune == '-' || rune == '_' || is_space(rune); }

// Each rune as `change` has it, which is also told the one before: a space, for the first.
Value changed(const Call& c, char32_t (*change)(char32_t before, char32_t rune)) {
  std::u32string result;
  char32_t before = ' ';
  for (const char32_t rune : runes_of(c.text(0))) {
    result += change(before, rune);
    before = rune;
  }
  std::erase(result, dropped);
  return text_of_runes(result);
}

char32_t in_title(char32_t before, char32_t rune) {
  const bool ends_word =
      before < 0x80 ? before != '_' && !std::string_view("LN").contains(category_of(before).front()) : is_space(before);
  return ends_word ? upper_of(rune) : rune;
}

char32_t out_of_title(char32_t before, char32_t rune) { return is_space(before) ? lower_of(rune) : rune; }
char32_t initial(char32_t before, char32_t rune) { return is_space(before) && !is_space(rune) ? rune : dropped; }
char32_t swapped(char32_t /*before*/, char32_t rune) { return is_upper(rune) ? lower_of(rune) : upper_of(rune); }
char32_t unspaced(char32_t /*before*/, char32_t rune) { return is_space(rune) ? dropped : rune; }

// Of the connectors between two words, only the last goes.
Value in_camel_case(Call& c) {
  std::u32string result;
  bool has_word = false;
  for (const char32_t rune : runes_of(c.text(0))) {
    const bool starts_word = !is_connector(rune) && (result.empty() || is_connector(result.back()));
    if (starts_word && has_word) {
      result.pop_back();
    }
    has_word = has_word || starts_word;
    result += starts_word ? upper_of(rune) : lower_of(rune);
  }
  if (!has_word && !result.empty()) {
    result += result.back();  // As Sprig does.
  }
  return text_of_runes(result);
}

// One letter for each rune: 'A' for a capital, 'a' for another letter, '0', '_' for a connector, '.' and '?'.
std::string classes_of(const std::u32string& runes) {
  std::string classes;
  for (const char32_t rune : runes) {
    const std::size_t group = std::min(std::string_view("LNP").find(category_of(rune).front()), 3UZ);
    const bool is_among_marks = classes.ends_with('.') && group == 2;
    if (is_connector(rune) && !is_among_marks) {
      classes += '_';
    } else {
      classes += is_upper(rune) ? 'A' : std::string_view("a0.?")[group];
    }
  }
  return classes;
}

// A number belongs to the word before it, unless small letters follow: "http2", but "http_2xx".
Value in_words_apart(const Call& c, char32_t connector) {
  const std::u32string runes = runes_of(c.text(0));
  const std::string classes = " " + classes_of(runes) + " ";
  std::u32string result;
  bool began_with_number = false;
  for (std::size_t at = 1; at <= runes.size(); ++at) {
    const char before = classes[at - 1];
    const char own = classes[at];
    bool starts_word = own != before && own != 'a';
    if (own == '0') {
      starts_word = starts_word && !began_with_number && classes[classes.find_first_not_of('0', at)] == 'a';
    } else if (own == 'A') {
      starts_word = starts_word || classes[at + 1] == 'a';
    }
    starts_word = starts_word || (before == '?' && own == 'a');
    if (starts_word && !std::string_view(" _.").contains(before) && !std::string_view("_.").contains(own)) {
      result += connector;
    }
    began_with_number = own == '0' || (began_with_number && own == 'a');
    result += own == '_' ? connector : lower_of(runes[at - 1]);
  }
  return text_of_runes(result);
}

Value wrapped(const Call& c, std::string_view line_end, bool breaks_words) {
  const std::string text = c.text(c.all.size() - 1);
  const auto width = static_cast<std::size_t>(std::max<std::int64_t>(c.integer(0), 1));
  std::string result;
  std::string_view rest = text;
  while (rest.size() > width && result.size() <= max_output_bytes) {
    if (rest.starts_with(' ')) {
      rest.remove_prefix(1);
      continue;
    }
    const std::size_t after_long_word = breaks_words ? width : rest.find(' ');
    const std::size_t space = rest.substr(0, width + 1).contains(' ') ? rest.rfind(' ', width) : after_long_word;
    if (space == std::string_view::npos) {
      break;
    }
    result.append(rest.substr(0, space)).append(line_end.empty() ? "\n" : line_end);
    rest.remove_prefix(space + (rest[space] == ' ' ? 1 : 0));
  }
  return result.append(rest);
}

constexpr auto of_words = std::to_array<Function>({
    {"upper", 1, 1, [](Call& c) { return changed(c, [](char32_t, char32_t rune) { return upper_of(rune); }); }},
    {"lower", 1, 1, [](Call& c) { return changed(c, [](char32_t, char32_t rune) { return lower_of(rune); }); }},
    {"title", 1, 1, [](Call& c) { return changed(c, in_title); }},
    {"untitle", 1, 1, [](Call& c) { return changed(c, out_of_title); }},
    {"initials", 1, 1, [](Call& c) { return changed(c, initial); }},
    {"swapcase", 1, 1, [](Call& c) { return changed(c, swapped); }},
    {"nospace", 1, 1, [](Call& c) { return changed(c, unspaced); }},
    {"camelcase", 1, 1, in_camel_case},
    {"snakecase", 1, 1, [](Call& c) { return in_words_apart(c, '_'); }},
    {"kebabcase", 1, 1, [](Call& c) { return in_words_apart(c, '-'); }},
    {"wrap", 2, 2, [](Call& c) { return wrapped(c, "\n", false); }},
    {"wrapWith", 3, 3, [](Call& c) { return wrapped(c, c.text(1), true); }},
});

}  // namespace

std::span<const Function> word_functions() { return of_words; }

}  // namespace lifeboat::templates

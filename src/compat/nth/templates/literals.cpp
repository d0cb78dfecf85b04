#include <cctype>

#include "compat/nth/templates/runes.hpp"
#include "compat/nth/templates/syntax.hpp"
#include "core/base/text.hpp"

namespace lifeboat::templates {
namespace {

// `rest` is what follows the backslash.
std::optional<std::string> take_escape(std::string_view& rest) {
  constexpr std::string_view letters = R"(abfnrtv\'")";
  constexpr std::string_view meanings = "\a\b\f\n\r\t\v\\'\"";
  if (rest.empty()) {
    return std::nullopt;
  }
  const char kind = rest.front();
  if (letters.contains(kind)) {
    rest.remove_prefix(1);
    return std::string(1, meanings[letters.find(kind)]);
  }
  const std::size_t width = std::string_view("xuU").find(kind);
  const bool is_octal = width == std::string_view::npos;
  const std::size_t length = is_octal ? 3 : (2UZ << width) + 1;
  const auto code = parse_go_integer(is_octal ? fmt::format("0o{}", rest.substr(0, length))
                                              : fmt::format("0x{}", rest.substr(1, length - 1)));
  if (rest.size() < length || code < 0) {
    return std::nullopt;
  }
  rest.remove_prefix(length);
  const auto rune = static_cast<char32_t>(*code);
  return is_octal || kind == 'x' ? std::string(1, static_cast<char>(rune)) : text_of_runes({&rune, 1});
}

Result<Value> take_quoted(std::string_view& text) {
  const char quote = text.front();
  std::string_view rest = text.substr(1);
  std::string value;
  while (!rest.empty() && rest.front() != quote && (quote == '`' || rest.front() != '\n')) {
    const char byte = rest.front();
    rest.remove_prefix(1);
    const auto meant = byte == '\\' && quote != '`' ? take_escape(rest) : std::string(byte == '\r' ? 0 : 1, byte);
    if (!meant) {
      return fail("the string has an escape that Go lacks");
    }
    value += *meant;
  }
  if (!rest.starts_with(quote) || (quote == '\'' && runes_of(value).size() != 1)) {
    return fail("the string or character is not closed");
  }
  text = rest.substr(1);
  return quote == '\'' ? int_value(runes_of(value).front()) : Value(std::move(value));
}

Result<Value> take_number(std::string_view& text) {
  std::size_t end = 1;
  while (end < text.size() &&
         (std::isalnum(static_cast<unsigned char>(text[end])) != 0 || text[end] == '.' || text[end] == '_' ||
          ((text[end] == '-' || text[end] == '+') && (text[end - 1] == 'e' || text[end - 1] == 'E')))) {
    ++end;
  }
  const std::string_view digits = text.substr(0, end);
  const auto integer = parse_go_integer(digits);
  const auto real = digits.find_first_of(".eE") != std::string_view::npos ? parse_real(digits) : std::nullopt;
  if (!integer && !real) {
    return fail("\"{}\" is not a number", excerpt(digits, 40));
  }
  text.remove_prefix(end);
  return integer ? int_value(*integer) : Value(*real);
}

}  // namespace

bool starts_literal(std::string_view text) {
  return text.substr(0, 1).find_first_of("\"`'+-0123456789") == 0 ||
         (text.size() > 1 && text[0] == '.' && std::isdigit(static_cast<unsigned char>(text[1])) != 0);
}

Result<Value> take_literal(std::string_view& text) {
  return std::string_view("\"`'").contains(text.front()) ? take_quoted(text) : take_number(text);
}

}  // namespace lifeboat::templates

#include "compat/nth/templates/printing.hpp"

#include <algorithm>
#include <cmath>

#include "compat/nth/templates/runes.hpp"
#include "core/base/text.hpp"
#include "net/crypto.hpp"

namespace lifeboat::templates {
namespace {

struct Directive {
  std::string flags;
  std::size_t width = 0;
  std::optional<std::size_t> precision;
  char verb = 'v';

  [[nodiscard]] bool has(char flag) const { return flags.contains(flag); }
  [[nodiscard]] bool is_one_of(std::string_view verbs) const { return verbs.contains(verb); }
};

std::string in_capitals(std::string text) {
  std::ranges::transform(text, text.begin(), [](char c) { return c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c; });
  return text;
}

std::string padded(const std::string& text, const Directive& how) {
  const std::size_t lacking = how.width > 0 ? how.width - std::min(how.width, runes_of(text).size()) : 0;
  return how.has('-') ? text + std::string(lacking, ' ') : std::string(lacking, how.has('0') ? '0' : ' ') + text;
}

// Zeros go between the sign and the digits.
std::string signed_number(bool is_negative, std::string digits, const Directive& how) {
  const std::string_view positive = how.has('+') && how.verb != 'v' ? "+" : std::string_view(" ", how.has(' ') ? 1 : 0);
  const std::string sign(is_negative ? "-" : positive);
  if (how.has('0') && !how.has('-')) {
    digits.insert(0, how.width - std::min(how.width, sign.size() + digits.size()), '0');
  }
  return padded(sign + digits, how);
}

std::string literal_of(std::u32string_view runes, char quote) {
  constexpr std::u32string_view controls = U"\a\b\f\n\r\t\v";
  std::string text(1, quote);
  for (const char32_t rune : runes) {
    const auto code = static_cast<std::uint32_t>(rune);
    if (const auto named = controls.find(rune); named != std::u32string_view::npos) {
      text += fmt::format("\\{}", std::string_view("abfnrtv")[named]);
    } else if (is_printable(rune)) {
      text += (rune == '\\' || rune == static_cast<char32_t>(quote) ? "\\" : "") + text_of_runes({&rune, 1});
    } else if (code < 0x80) {
      text += fmt::format("\\x{:02x}", code);
    } else {
      text += code < 0x10000 ? fmt::format("\\u{:04x}", code) : fmt::format("\\U{:08x}", code);
    }
  }
  return text + quote;
}

std::optional<std::string> format_text(std::string text, const Directive& how) {
  if (how.precision) {
    text =
        how.is_one_of("xX") ? text.substr(0, *how.precision) : text_of_runes(runes_of(text).substr(0, *how.precision));
  }
  if (how.is_one_of("xX")) {
    const std::string digits = (how.has('#') && !text.empty() ? "0x" : "") + net::to_hex(text);
    return padded(how.verb == 'x' ? digits : in_capitals(digits), how);
  }
  if (how.verb == 'q' || (how.verb == 'v' && how.has('#'))) {
    return padded(as_literal(text), how);
  }
  return how.is_one_of("sv") ? std::optional(padded(text, how)) : std::nullopt;
}

std::optional<std::string> format_integer(std::int64_t number, Directive how) {
  const char32_t rune = number >= 0 && number <= 0x10FFFF ? static_cast<char32_t>(number) : bad_rune;
  if (how.is_one_of("cqU")) {
    const std::string shown = how.verb == 'c' ? text_of_runes({&rune, 1}) : literal_of({&rune, 1}, '\'');
    return padded(how.verb == 'U' ? fmt::format("U+{:04X}", static_cast<std::uint64_t>(number)) : shown, how);
  }
  if (!how.is_one_of("vdboxX")) {
    return std::nullopt;
  }
  const auto size = number < 0 ? 0 - static_cast<std::uint64_t>(number) : static_cast<std::uint64_t>(number);
  std::string digits = fmt::format(
      fmt::runtime(fmt::format("{{:{}{}}}", how.has('#') ? "#" : "", how.verb == 'v' ? 'd' : how.verb)), size);
  if (how.precision) {
    if (number == 0) {
      digits.clear();
    }
    digits.insert(0, *how.precision - std::min(*how.precision, digits.size()), '0');
    std::erase(how.flags, '0');
  }
  return signed_number(number < 0, digits, how);
}

// The fewest digits that read back as the same number, with an exponent from `exponent_from` on.
std::string shortest(double size, int exponent_from) {
  constexpr int max_decimals = 16;
  int decimals = 0;
  while (decimals < max_decimals && parse_real(fmt::format("{:.{}e}", size, decimals)) != size) {
    ++decimals;
  }
  std::string scientific = fmt::format("{:.{}e}", size, decimals);
  const auto exponent = parse_integer(scientific.substr(scientific.find('e') + 1)).value_or(0);
  if (exponent < -4 || exponent >= exponent_from) {
    return scientific;
  }
  return fmt::format("{:.{}f}", size, std::max<std::int64_t>(decimals - exponent, 0));
}

// As C does it, but with two digits of exponent, and for '#' four of fraction.
std::string in_hexadecimal(double size, const Directive& how) {
  std::string text = how.precision ? fmt::format("{:.{}a}", size, *how.precision) : fmt::format("{:a}", size);
  if (!how.precision && how.has('#') && text.find('p') < std::string_view("0x1.0000").size()) {
    text = fmt::format("{:.4a}", size);
  }
  return text.size() - text.find('p') == 3 ? text.insert(text.size() - 1, "0") : text;
}

std::optional<std::string> format_real(double number, const Directive& how) {
  constexpr std::size_t max_decimals = 400;
  if (!how.is_one_of("veEfFgGxX")) {
    return std::nullopt;
  }
  if (!std::isfinite(number)) {
    return padded(std::isnan(number) ? "NaN" : fmt::format("{}Inf", number < 0 ? '-' : '+'), how);
  }
  const double size = std::abs(number);
  const std::size_t precision = std::min(how.precision.value_or(6), max_decimals);
  std::string digits;
  if (how.is_one_of("vgG")) {
    digits = how.precision ? fmt::format("{:.{}g}", size, precision) : shortest(size, 6);
  } else if (how.is_one_of("xX")) {
    digits = in_hexadecimal(size, how);
  } else {
    digits = how.is_one_of("eE") ? fmt::format("{:.{}e}", size, precision) : fmt::format("{:.{}f}", size, precision);
  }
  return signed_number(std::signbit(number), how.is_one_of("EGX") ? in_capitals(digits) : digits, how);
}

// What its String method gives, if it has one.
std::optional<std::string> own_text_of(const Value& value) {
  if (const auto* time = value.as<Timestamp>()) {
    return format_layout(*time, "2006-01-02 15:04:05.999999999 -0700 MST");
  }
  if (const auto* zone = value.as<Zone>()) {
    return zone->has_name ? zone->rules.name() : "";
  }
  return value.as<Integer>() != nullptr ? name_of(*value.as<Integer>()) : std::nullopt;
}

std::optional<std::string> format_single(const Value& value, const Directive& how) {
  if (const auto own = how.is_one_of("vsqxX") ? own_text_of(value) : std::nullopt) {
    return format_text(*own, how);
  }
  if (const auto* text = value.as<std::string>()) {
    return format_text(*text, how);
  }
  if (const auto* number = value.as<Integer>()) {
    return format_integer(number->value, how);
  }
  if (const auto* number = value.as<double>()) {
    return format_real(*number, how);
  }
  if (const auto* flag = value.as<bool>(); flag != nullptr && how.is_one_of("tv")) {
    return padded(*flag ? "true" : "false", how);
  }
  return value.is_nil() && how.verb == 'v' ? std::optional(padded("<nil>", how)) : std::nullopt;
}

// NOLINTBEGIN(misc-no-recursion): a value's weight bounds its depth.
void format_into(std::string& out, const Value& value, const Directive& how) {
  std::string_view separator;
  if (out.size() > max_output_bytes) {
    return;
  }
  if (how.verb == 'T') {
    out += padded(type_name_of(value), how);
  } else if (const Items* items = value.items()) {
    out += '[';
    for (const Value& item : *items) {
      format_into(out.append(std::exchange(separator, " ")), item, item.is_nil() ? Directive{} : how);
    }
    out += ']';
  } else if (const Dict* dict = value.dict()) {
    out += "map[";
    for (const auto& [key, item] : dict->entries) {
      format_into(out.append(std::exchange(separator, " ")), key, how);
      format_into(out.append(":"), item, item.is_nil() ? Directive{} : how);
    }
    out += ']';
  } else if (const auto text = format_single(value, how)) {
    out += *text;
  } else {
    Directive plain = how;
    plain.verb = value.as<double>() != nullptr ? 'g' : 'v';
    out += fmt::format("%!{}({}{})", how.verb, value.is_nil() ? "" : type_name_of(value) + "=",
                       *format_single(value, value.is_nil() ? Directive{} : plain));
  }
}
// NOLINTEND(misc-no-recursion)

// Takes one directive after another from a format, and the values that they use.
class FormatReader {
 public:
  FormatReader(std::string_view format, std::span<const Value> values) : rest_(format), values_(values) {}

  std::string read() && {
    while (!rest_.empty() && out_.size() <= max_output_bytes) {
      out_ += take_up_to(rest_.find('%'));
      if (accept('%')) {
        read_directive();
      }
    }
    const auto extra = collect(values_.subspan(is_reordered_ ? values_.size() : next_), [](const Value& each) {
      return each.is_nil() ? "<nil>" : type_name_of(each) + "=" + text_of(each);
    });
    return extra.empty() ? out_ : fmt::format("{}%!(EXTRA {})", out_, join(extra, ", "));
  }

 private:
  std::string_view take_up_to(std::size_t end) {
    const std::string_view taken = rest_.substr(0, end);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool accept(char mark) { return rest_.starts_with(mark) && !take_up_to(1).empty(); }

  std::size_t read_count() {
    const bool is_value = accept('*') && next_ < values_.size();
    const std::int64_t count = is_value ? to_integer(values_[next_++])
                                        : parse_integer(take_up_to(rest_.find_first_not_of("0123456789"))).value_or(0);
    return static_cast<std::size_t>(std::clamp<std::int64_t>(count, 0, max_output_bytes));
  }

  void read_position() {
    if (accept('[')) {
      is_reordered_ = true;
      next_ = std::min(read_count() - 1, values_.size());
      accept(']');
    }
  }

  void read_directive() {
    Directive how{.flags = std::string(take_up_to(rest_.find_first_not_of("+-# 0")))};
    read_position();
    how.width = read_count();
    how.precision = accept('.') ? std::optional(read_count()) : std::nullopt;
    read_position();
    if (rest_.empty()) {
      out_ += "%!(NOVERB)";
      return;
    }
    how.verb = take_up_to(1).front();
    if (how.verb == '%') {
      out_ += '%';
    } else if (next_ < values_.size()) {
      format_into(out_, values_[next_++], how);
    } else {
      out_ += fmt::format("%!{}({})", how.verb, is_reordered_ ? "BADINDEX" : "MISSING");
    }
  }

  std::string_view rest_;
  std::span<const Value> values_;
  std::size_t next_ = 0;
  bool is_reordered_ = false;
  std::string out_;
};

}  // namespace

std::string text_of(const Value& value) {
  std::string text;
  format_into(text, value, {});
  return text;
}

std::string type_name_of(const Value& value) {
  constexpr auto of_integers =
      std::to_array<std::string_view>({"int", "int64", "time.Duration", "time.Month", "time.Weekday"});
  constexpr auto of_others =
      std::to_array<std::string_view>({"<nil>", "bool", "", "float64", "string", "[]interface {}",
                                       "map[string]interface {}", "time.Time", "*time.Location"});
  if (value.dict() != nullptr && value.dict()->type == Dict::Type::TextMap) {
    return "map[string]string";
  }
  const auto* number = value.as<Integer>();
  return std::string(number != nullptr ? of_integers.at(std::to_underlying(number->type))
                                       : of_others.at(value.held.index()));
}

std::string as_literal(std::string_view text) { return literal_of(runes_of(text), '"'); }

std::string print_all(std::span<const Value> values) {
  std::string text;
  for (std::size_t index = 0; index < values.size(); ++index) {
    const bool is_apart =
        index > 0 && values[index].as<std::string>() == nullptr && values[index - 1].as<std::string>() == nullptr;
    format_into(text.append(is_apart ? " " : ""), values[index], {});
  }
  return text;
}

std::string print_formatted(std::string_view format, std::span<const Value> values) {
  return FormatReader(format, values).read();
}

}  // namespace lifeboat::templates

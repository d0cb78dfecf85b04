
#include <array>
#include <charconv>
#include <cmath>

#include "compat/nth/templates/printing.hpp"
#include "compat/nth/templates/runes.hpp"

namespace lifeboat::templates {
namespace {

std::string encode_text(std::string_view text, bool escapes_html) {
  constexpr std::u32string_view named = U"\"\\\n\r\t";
  std::string encoded = "\"";
  for (const char32_t rune : runes_of(text)) {
    if (const auto found = named.find(rune); found != std::u32string_view::npos) {
      encoded += fmt::format("\\{}", std::string_view(R"("\nrt)")[found]);
    } else if (rune < ' ' || rune == 0x2028 || rune == 0x2029 || rune == bad_rune ||
               (escapes_html && std::u32string_view(U"<>&").contains(rune))) {
      encoded += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(rune));
    } else {
      encoded += text_of_runes({&rune, 1});
    }
  }
  return encoded + '"';
}

std::string encode_real(double number) {
  const bool is_plain = number == 0 || (std::abs(number) >= 1e-6 && std::abs(number) < 1e21);
  std::array<char, 40> digits{};
  std::string text(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number,
                                                is_plain ? std::chars_format::fixed : std::chars_format::scientific)
                                      .ptr);
  const auto padding = text.find("e-0");
  return padding == std::string::npos ? text : text.erase(padding + 2, 1);
}

// NOLINTBEGIN(misc-no-recursion): a value's weight bounds its depth, and the parser that of JSON.
struct Encoder {
  JsonStyle style;
  std::string out;
  bool is_valid = true;

  void start_line(std::size_t depth) {
    if (style.is_indented) {
      out.append("\n").append(2 * depth, ' ');
    }
  }

  void start_item(bool is_first, std::size_t depth) {
    out += is_first ? "" : ",";
    start_line(depth + 1);
  }

  void close(char bracket, bool is_empty, std::size_t depth) {
    if (!is_empty) {
      start_line(depth);
    }
    out += bracket;
  }

  void write(const Value& value, std::size_t depth) {
    if (const auto* list = value.as<List>(); list != nullptr && *list) {
      out += '[';
      for (const Value& item : **list) {
        start_item(&item == (*list)->data(), depth);
        write(item, depth + 1);
      }
      close(']', (*list)->empty(), depth);
    } else if (const Dict* dict = value.dict()) {
      out += '{';
      for (const auto& [key, item] : dict->entries) {
        start_item(key == dict->entries.begin()->first, depth);
        out += encode_text(key, style.escapes_html) + (style.is_indented ? ": " : ":");
        write(item, depth + 1);
      }
      close('}', dict->entries.empty(), depth);
    } else {
      out += single(value);
    }
  }

  std::string single(const Value& value) {
    if (const auto* text = value.as<std::string>()) {
      return encode_text(*text, style.escapes_html);
    }
    if (const auto* time = value.as<Timestamp>()) {
      return format_layout(*time, R"("2006-01-02T15:04:05.999999999Z07:00")");
    }
    if (const auto* number = value.as<Integer>()) {
      return std::to_string(number->value);
    }
    if (const auto* number = value.as<double>()) {
      is_valid = is_valid && std::isfinite(*number);
      return encode_real(*number);
    }
    return value.as<bool>() != nullptr ? text_of(value) : "null";
  }
};

}  // namespace

Value decode_json(const json::value& value, Context& context) {
  if (const json::object* object = value.if_object()) {
    Dict* dict = context.new_dict();
    for (const auto& field : *object) {
      dict->entries[field.key()] = decode_json(field.value(), context);
    }
    return dict;
  }
  if (const json::array* array = value.if_array()) {
    Items items;
    for (const json::value& item : *array) {
      items.push_back(decode_json(item, context));
    }
    return items;
  }
  if (value.is_number()) {
    return value.to_number<double>();
  }
  if (value.is_bool()) {
    return value.get_bool();
  }
  return value.is_string() ? Value(JsonView(value).text()) : Value();
}
// NOLINTEND(misc-no-recursion)

std::string encode_json(const Value& value, JsonStyle style) {
  Encoder encoder{.style = style};
  encoder.write(value, 0);
  return encoder.is_valid ? encoder.out : "";
}

}  // namespace lifeboat::templates

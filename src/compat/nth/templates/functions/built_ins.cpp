// Go's own functions, and Sprig's for defaults and types.

#include <algorithm>
#include <compare>

#include "compat/nth/templates/functions.hpp"
#include "compat/nth/templates/printing.hpp"
#include "compat/nth/templates/runes.hpp"
#include "core/base/text.hpp"
#include "net/url.hpp"

namespace lifeboat::templates {
namespace {

using Yields = Function::Yields;

bool is_number(const Value& value) { return value.as<Integer>() != nullptr || value.as<double>() != nullptr; }

std::partial_ordering compare(const Value& a, const Value& b) {
  if (a.as<Integer>() != nullptr && b.as<Integer>() != nullptr) {
    return a.as<Integer>()->value <=> b.as<Integer>()->value;
  }
  if (is_number(a) && is_number(b)) {
    return to_real(a) <=> to_real(b);
  }
  if (a.as<std::string>() != nullptr && b.as<std::string>() != nullptr) {
    return *a.as<std::string>() <=> *b.as<std::string>();
  }
  return are_deeply_equal(a, b) ? std::partial_ordering::equivalent : std::partial_ordering::unordered;
}

Value equals_any(Call& c) {
  return std::ranges::any_of(c.from(1), [&](const Value& each) { return std::is_eq(compare(c[0], each)); });
}

// The first that has that truth, or else the last.
Value first_that_is(const Call& c, bool truth) {
  return *std::ranges::find(c.all.first(c.all.size() - 1), truth, is_true);
}

Value length_of(Call& c) {
  if (const Dict* dict = c[0].dict()) {
    return int_value(dict->entries.size());
  }
  return int_value(c[0].as<std::string>() != nullptr ? c.text(0).size() : c.list(0).size());
}

Value index_into(Call& c) {
  Value found = c[0];
  for (const Value& key : c.from(1)) {
    const auto position = static_cast<std::size_t>(to_integer(key));
    const auto* text = found.as<std::string>();
    if (const Dict* dict = found.dict()) {
      const auto entry = dict->entries.find(text_of(key));
      const Value zero = dict->type == Dict::Type::TextMap ? Value("") : Value();
      found = entry != dict->entries.end() ? entry->second : zero;
    } else if (const Items* items = found.items(); items != nullptr && position < items->size()) {
      found = Value((*items)[position]);
    } else if (text != nullptr && position < text->size()) {
      found = int_value(static_cast<unsigned char>((*text)[position]));
    } else {
      return c.fail(fmt::format("{} has no item {}", type_name_of(found), text_of(key)));
    }
  }
  return found;
}

std::string to_escape(const Call& c) {
  Items values(c.all.begin(), c.all.end());
  std::ranges::replace_if(values, &Value::is_nil, Value("<no value>"));
  return print_all(values);
}

Value escape_html(Call& c) {
  constexpr std::string_view special("\"'&<>\0", 6);
  constexpr auto entities = std::to_array<std::string_view>({"&#34;", "&#39;", "&amp;", "&lt;", "&gt;", "\uFFFD"});
  std::string escaped;
  for (const char byte : to_escape(c)) {
    escaped += special.contains(byte) ? entities.at(special.find(byte)) : std::string_view(&byte, 1);
  }
  return escaped;
}

Value escape_script(Call& c) {
  std::string escaped;
  for (const char32_t rune : runes_of(to_escape(c))) {
    if (std::u32string_view(U"<>&=").contains(rune) || (!is_printable(rune) && rune != 0x7F)) {
      escaped += fmt::format("\\u{:04X}", static_cast<std::uint32_t>(rune));
    } else {
      escaped += (std::u32string_view(U"\\'\"").contains(rune) ? "\\" : "") + text_of_runes({&rune, 1});
    }
  }
  return escaped;
}

Value escape_query(Call& c) { return join(split_text(net::url_encode(to_escape(c)), "%20"), "+"); }

Value print_line(Call& c) {
  std::vector<std::string> texts;
  std::ranges::transform(c.all, std::back_inserter(texts), text_of);
  return join(texts, " ") + "\n";
}

Value first_not_empty(Call& c) {
  const auto found = std::ranges::find_if(c.all, is_true);
  return found == c.all.end() ? Value() : *found;
}

std::string kind_of(const Value& value) {
  constexpr auto kinds =
      std::to_array<std::string_view>({"invalid", "bool", "int", "float64", "string", "slice", "map", "struct", "ptr"});
  const auto* number = value.as<Integer>();
  const bool is_wide =
      number != nullptr && (number->type == Integer::Type::Int64 || number->type == Integer::Type::Nanoseconds);
  return std::string(is_wide ? "int64" : kinds.at(value.held.index()));
}

constexpr auto of_built_ins = std::to_array<Function>({
    {"and", 1, any_number, [](Call& c) { return first_that_is(c, false); }},
    {"or", 1, any_number, [](Call& c) { return first_that_is(c, true); }},
    {"not empty", 1, 1, [](Call& c) -> Value { return !is_true(c[0]); }},
    {"eq", 2, any_number, equals_any},
    {"ne", 2, 2, [](Call& c) -> Value { return std::is_neq(compare(c[0], c[1])); }},
    {"lt", 2, 2, [](Call& c) -> Value { return std::is_lt(compare(c[0], c[1])); }},
    {"le", 2, 2, [](Call& c) -> Value { return std::is_lteq(compare(c[0], c[1])); }},
    {"gt", 2, 2, [](Call& c) -> Value { return std::is_gt(compare(c[0], c[1])); }},
    {"ge", 2, 2, [](Call& c) -> Value { return std::is_gteq(compare(c[0], c[1])); }},
    {"len", 1, 1, length_of},
    {"index", 1, any_number, index_into},
    {"print", 0, any_number, [](Call& c) -> Value { return print_all(c.all); }},
    {"println", 0, any_number, print_line},
    {"printf", 1, any_number, [](Call& c) -> Value { return print_formatted(c.text(0), c.from(1)); }},
    {"html", 0, any_number, escape_html},
    {"js", 0, any_number, escape_script, Yields::JsonStringContent},
    {"urlquery", 0, any_number, escape_query, Yields::UrlText},
    {"default", 1, any_number, [](Call& c) { return c.all.size() > 1 && is_true(c[1]) ? c[1] : c[0]; }},
    {"coalesce", 0, any_number, first_not_empty},
    {"all", 0, any_number, [](Call& c) -> Value { return std::ranges::all_of(c.all, is_true); }},
    {"any", 0, any_number, [](Call& c) -> Value { return std::ranges::any_of(c.all, is_true); }},
    {"ternary", 3, 3, [](Call& c) { return c[is_true(c[2]) ? 0 : 1]; }},
    {"fail", 1, 1, [](Call& c) { return c.fail(c.text(0)); }},
    {"typeOf", 1, 1, [](Call& c) -> Value { return type_name_of(c[0]); }},
    {"typeIs typeIsLike", 2, 2, [](Call& c) -> Value { return type_name_of(c[1]) == c.text(0); }},
    {"kindOf", 1, 1, [](Call& c) -> Value { return kind_of(c[0]); }},
    {"kindIs", 2, 2, [](Call& c) -> Value { return kind_of(c[1]) == c.text(0); }},
    {"deepEqual", 2, 2, [](Call& c) -> Value { return are_deeply_equal(c[0], c[1]); }},
    {"deepCopy", 1, 1, [](Call& c) { return deep_copy(c[0], c.context); }},
});

}  // namespace

std::span<const Function> built_in_functions() { return of_built_ins; }

}  // namespace lifeboat::templates

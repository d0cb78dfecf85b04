// Sprig's functions that cut, join and fill in text. Their positions count bytes.

#include "core/base/text.hpp"

#include <algorithm>
#include <filesystem>

#include "compat/nth/templates/functions.hpp"
#include "compat/nth/templates/printing.hpp"
#include "compat/nth/templates/runes.hpp"

namespace lifeboat::templates {
namespace {

std::string trimmed(std::string_view text, const std::function<bool(char32_t)>& is_to_go) {
  const std::u32string runes = runes_of(text);
  const auto first = std::ranges::find_if_not(runes, is_to_go);
  return text_of_runes({first, std::find_if_not(runes.rbegin(), std::reverse_iterator(first), is_to_go).base()});
}

Value trim_any_of(Call& c) {
  return trimmed(c.text(1), [unwanted = runes_of(c.text(0))](char32_t rune) { return unwanted.contains(rune); });
}

Value trim_prefix(Call& c) { return c.text(1).substr(c.text(1).starts_with(c.text(0)) ? c.text(0).size() : 0); }

Value trim_suffix(Call& c) {
  const std::string text = c.text(1);
  return text.substr(0, text.size() - (text.ends_with(c.text(0)) ? c.text(0).size() : 0));
}

// A negative count keeps the end.
Value truncate(Call& c) {
  const std::string text = c.text(1);
  const std::int64_t count = std::clamp<std::int64_t>(c.integer(0), -std::ssize(text), std::ssize(text));
  return count < 0 ? std::string(text.end() + count, text.end()) : std::string(text.begin(), text.begin() + count);
}

Value part_of(Call& c) {
  const std::string text = c.text(2);
  const std::int64_t start = std::max<std::int64_t>(c.integer(0), 0);
  const std::int64_t end = c.integer(1) < 0 || c.integer(1) > std::ssize(text) ? std::ssize(text) : c.integer(1);
  return start <= end ? std::string(text.begin() + start, text.begin() + end) : c.fail("the start is past the end");
}

std::string abbreviated(const std::string& text, std::int64_t width) {
  return width < 4 || std::ssize(text) <= width ? text : text.substr(0, static_cast<std::size_t>(width - 3)) + "...";
}

Value abbreviate_both_ends(Call& c) {
  const std::string text = c.text(2);
  const std::int64_t width = c.integer(1);
  if (width < (c.integer(0) > 0 ? 7 : 4) || std::ssize(text) <= width) {
    return text;
  }
  const std::int64_t start = std::min(c.integer(0), std::ssize(text) - (width - 3));
  return start <= 4 ? abbreviated(text, width)
                    : "..." + abbreviated(text.substr(static_cast<std::size_t>(start)), width - 3);
}

Value joined(Call& c, const std::vector<std::string>& parts, std::string_view separator) {
  return parts.size() * separator.size() > max_output_bytes ? c.fail("the result is too large")
                                                            : join(parts, separator);
}

Value repeat(Call& c) { return join(std::vector(c.count(0, c.text(1).size()), c.text(1)), ""); }

Value replace(Call& c) {
  std::vector<std::string> parts = split_text(c.text(2), c.text(0));
  if (c.text(0).empty()) {
    parts.emplace(parts.begin());
    parts.emplace_back();
  }
  return joined(c, parts, c.text(1));
}

Value indented(Call& c, const std::string& lead) {
  const std::string margin(c.count(0), ' ');
  return lead + margin + text_of(joined(c, split_text(c.text(1), "\n"), "\n" + margin));
}

// Without those that are nil.
std::vector<std::string> texts_of(std::span<const Value> values) {
  std::vector<std::string> texts;
  for (const Value& each : values) {
    if (!each.is_nil()) {
      texts.push_back(text_of(each));
    }
  }
  return texts;
}

std::vector<std::string> texts_in(const Value& value) {
  return texts_of(value.items() != nullptr ? std::span(*value.items()) : std::span(&value, 1));
}

Value each_as(const Call& c, std::string (*change)(std::string_view)) {
  std::vector<std::string> texts = texts_of(c.all);
  std::ranges::transform(texts, texts.begin(), change);
  return join(texts, " ");
}

std::string in_single_quotes(std::string_view text) { return fmt::format("'{}'", text); }

Value sorted(Call& c) {
  std::vector<std::string> texts = texts_in(c[0]);
  std::ranges::sort(texts);
  return list_of(texts);
}

Value numbered(Call& c, const std::vector<std::string>& parts) {
  Dict* dict = c.context.new_dict(Dict::Type::TextMap);
  for (const std::string& part : parts) {
    dict->entries.emplace(fmt::format("_{}", dict->entries.size()), part);
  }
  return dict;
}

// $NAME or ${NAME}.
Value expand_variables(Call& c) {
  constexpr std::string_view of_names = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  const std::string text = c.text(0);
  std::string expanded;
  for (std::size_t at = 0; at < text.size() && expanded.size() <= max_output_bytes;) {
    const bool is_braced = text.compare(at, 2, "${") == 0;
    const std::size_t start = at + (is_braced ? 2 : 1);
    const std::size_t end = text[at] == '$' ? std::min(text.find_first_not_of(of_names, start), text.size()) : start;
    if (end == start) {
      expanded += text[at++];
      continue;
    }
    expanded += c.context.environment.get(text.substr(start, end - start));
    at = end + (is_braced ? 1 : 0);
  }
  return expanded;
}

std::string clean_path(const std::string& text) {
  const std::string path = std::filesystem::path(text).lexically_normal();
  const auto last = path.find_last_not_of('/');
  if (last == std::string::npos) {
    return path.empty() ? "." : "/";
  }
  return path.substr(0, last + 1);
}

Value last_of_path(Call& c) {
  const std::string path = c.text(0).substr(0, c.text(0).find_last_not_of('/') + 1);
  return path.empty() ? clean_path(c.text(0)) : path.substr(path.rfind('/') + 1);
}

Value extension(Call& c) {
  const std::string path = c.text(0);
  const auto mark = path.find_last_of("./");
  return mark != std::string::npos && path[mark] == '.' ? path.substr(mark) : "";
}

constexpr auto of_text = std::to_array<Function>({
    {"hello", 0, 0, [](Call&) -> Value { return "Hello!"; }},
    {"trim", 1, 1, [](Call& c) -> Value { return trimmed(c.text(0), is_space); }},
    {"trimAll trimall", 2, 2, trim_any_of},
    {"trimPrefix", 2, 2, trim_prefix},
    {"trimSuffix", 2, 2, trim_suffix},
    {"trunc", 2, 2, truncate},
    {"substr", 3, 3, part_of},
    {"abbrev", 2, 2, [](Call& c) -> Value { return abbreviated(c.text(1), c.integer(0)); }},
    {"abbrevboth", 3, 3, abbreviate_both_ends},
    {"repeat", 2, 2, repeat},
    {"replace", 3, 3, replace},
    {"contains", 2, 2, [](Call& c) -> Value { return c.text(1).contains(c.text(0)); }},
    {"hasPrefix", 2, 2, [](Call& c) -> Value { return c.text(1).starts_with(c.text(0)); }},
    {"hasSuffix", 2, 2, [](Call& c) -> Value { return c.text(1).ends_with(c.text(0)); }},
    {"quote", 0, any_number, [](Call& c) { return each_as(c, as_literal); }, Function::Yields::Json},
    {"squote", 0, any_number, [](Call& c) { return each_as(c, in_single_quotes); }},
    {"cat", 0, any_number, [](Call& c) -> Value { return join(texts_of(c.all), " "); }},
    {"indent", 2, 2, [](Call& c) { return indented(c, ""); }},
    {"nindent", 2, 2, [](Call& c) { return indented(c, "\n"); }},
    {"plural", 3, 3, [](Call& c) { return c[c.integer(2) == 1 ? 0 : 1]; }},
    {"toString", 1, 1, [](Call& c) -> Value { return text_of(c[0]); }},
    {"toStrings", 1, 1, [](Call& c) { return list_of(texts_in(c[0])); }},
    {"join", 2, 2, [](Call& c) { return joined(c, texts_in(c[1]), c.text(0)); }},
    {"sortAlpha", 1, 1, sorted},
    {"splitList", 2, 2, [](Call& c) { return list_of(split_text(c.text(1), c.text(0))); }},
    {"split", 2, 2, [](Call& c) { return numbered(c, split_text(c.text(1), c.text(0))); }},
    {"splitn", 3, 3, [](Call& c) { return numbered(c, split_text(c.text(2), c.text(0), c.integer(1))); }},
    {"env", 1, 1, [](Call& c) -> Value { return c.context.environment.get(c.text(0)); }},
    {"expandenv", 1, 1, expand_variables},
    {"base osBase", 1, 1, last_of_path},
    {"dir osDir", 1, 1, [](Call& c) -> Value { return clean_path(c.text(0).substr(0, c.text(0).rfind('/') + 1)); }},
    {"clean osClean", 1, 1, [](Call& c) -> Value { return clean_path(c.text(0)); }},
    {"ext osExt", 1, 1, extension},
    {"isAbs osIsAbs", 1, 1, [](Call& c) -> Value { return c.text(0).starts_with('/'); }},
});

}  // namespace

std::vector<std::string> split_text(std::string_view text, std::string_view separator, std::int64_t most) {
  const auto starts_rune = [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80; };
  std::vector<std::string> parts;
  if (most == 0 || (text.empty() && separator.empty())) {
    return parts;
  }
  while (most < 0 || std::ssize(parts) + 1 < most) {
    const std::size_t end =
        separator.empty() ? static_cast<std::size_t>(std::ranges::find_if(text.substr(1), starts_rune) - text.begin())
                          : text.find(separator);
    if (end >= text.size()) {
      break;
    }
    parts.emplace_back(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  parts.emplace_back(text);
  return parts;
}

std::span<const Function> text_functions() { return of_text; }

}  // namespace lifeboat::templates

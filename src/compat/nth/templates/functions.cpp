#include "compat/nth/templates/functions.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>
#include <vector>

#include "core/base/text.hpp"
#include "net/crypto.hpp"
#include "net/url.hpp"

namespace lifeboat::templates {
namespace {

using Args = const json::array&;
using Made = Result<json::value>;
using Yields = Function::Yields;
constexpr std::size_t any = 64;

Made made(std::string_view text) { return json::value(text); }
std::string text(Args arguments, std::size_t index) { return text_of(arguments.at(index)); }
std::string as_json(const json::value& value) { return to_json(plain(value)); }
json::array list_of(const json::value& value) {
  return value.is_array() ? value.get_array() : json::array(value.is_null() ? 0 : 1, value);
}
Time moment_of(const json::value& value) {
  return time_of(value).value_or(Time{Seconds{std::clamp<std::int64_t>(number_of(value), 0, 200'000'000'000)}});
}

std::string joined(Args items, std::string_view separator, std::string (*show)(const json::value&) = text_of) {
  std::vector<std::string> parts(items.size());
  std::ranges::transform(items, parts.begin(), show);
  return join(parts, separator);
}

json::array split_at(std::string_view whole, std::string_view separator) {
  json::array parts;
  for (auto found = whole.find(separator); !separator.empty() && found != std::string_view::npos;
       found = whole.find(separator)) {
    parts.emplace_back(whole.substr(0, found));
    whole.remove_prefix(found + separator.size());
  }
  parts.emplace_back(whole);
  return parts;
}

Made replaced(std::string_view whole, std::string_view old, std::string_view fresh) {
  const json::array parts = split_at(whole, old);
  return parts.size() * fresh.size() > max_output_bytes ? fail("the text is too long") : made(joined(parts, fresh));
}

// Never in the middle of a character.
std::string cut(const std::string& whole, std::int64_t from, std::int64_t to) {
  const auto boundary = [&](std::int64_t place) {
    auto index = static_cast<std::size_t>(std::clamp<std::int64_t>(place, 0, std::ssize(whole)));
    while (index > 0 && index < whole.size() && (static_cast<unsigned char>(whole[index]) & 0xC0U) == 0x80U) {
      --index;
    }
    return index;
  };
  return whole.substr(boundary(from), boundary(std::max(from, to)) - boundary(from));
}

std::string upper(std::string whole, bool only_initials) {
  for (std::size_t index = 0; index < whole.size(); ++index) {
    const bool is_initial = index == 0 || (std::isalnum(static_cast<unsigned char>(whole[index - 1])) == 0 &&
                                           whole[index - 1] != '_' && static_cast<signed char>(whole[index - 1]) > 0);
    whole[index] = is_initial || !only_initials
                       ? static_cast<char>(std::toupper(static_cast<unsigned char>(whole[index])))
                       : whole[index];
  }
  return whole;
}

Made compare(Args arguments, bool less, bool equal, bool greater) {
  if (arguments[0].kind() != arguments[1].kind()) {
    return fail("the two values are of different types");
  }
  const auto order = arguments[0].is_number() ? number_of(arguments[0]) <=> number_of(arguments[1])
                                              : text(arguments, 0) <=> text(arguments, 1);
  return (order < 0 && less) || (order == 0 && equal) || (order > 0 && greater);
}

Made first_that_is(Args arguments, bool truth) {
  return *std::find_if(arguments.begin(), arguments.end() - 1,
                       [&](const json::value& each) { return is_true(each) == truth; });
}

Made go_print(Args arguments, Time /*now*/) {
  std::string whole;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    whole += (index > 0 && !arguments[index].is_string() && !arguments[index - 1].is_string() ? " " : "") +
             text(arguments, index);
  }
  return made(whole);
}

Made go_printf(Args arguments, Time /*now*/) {
  const std::string pattern = text(arguments, 0);
  std::string whole;
  std::size_t next = 1;
  for (std::size_t index = 0; index < pattern.size(); ++index) {
    if (pattern[index] != '%' || pattern.compare(index, 2, "%%") == 0) {
      whole += pattern[index];
      index += pattern[index] == '%' ? 1 : 0;
      continue;
    }
    const auto verb = pattern.find_first_not_of("-0123456789", index + 1);
    if (verb == std::string::npos || !std::string_view("svdtq").contains(pattern[verb]) || next == arguments.size()) {
      return fail("\"{}\" has no value, or is not one of %s, %v, %d, %t and %q",
                  excerpt(pattern.substr(index, verb - index + 1)));
    }
    const std::int64_t width =
        std::clamp<std::int64_t>(parse_integer(pattern.substr(index + 1, verb - index - 1)).value_or(0), -1000, 1000);
    const std::string shown =
        pattern[verb] == 'q' ? to_json(json::value(text(arguments, next))) : text(arguments, next);
    const std::string padding(static_cast<std::size_t>(std::max<std::int64_t>(std::abs(width) - std::ssize(shown), 0)),
                              pattern[index + 1] == '0' ? '0' : ' ');
    whole += width < 0 ? shown + padding : padding + shown;
    ++next;
    index = verb;
  }
  return made(whole);
}

Made go_index(Args arguments, Time /*now*/) {
  json::value value = arguments[0];
  for (std::size_t index = 1; index < arguments.size(); ++index) {
    const auto place = static_cast<std::size_t>(number_of(arguments[index]));
    if (!value.is_object() && (!value.is_array() || place >= value.get_array().size())) {
      return fail("{} is not an index of that value", excerpt(text(arguments, index), 60));
    }
    const json::value* found =
        value.is_object() ? value.get_object().if_contains(text(arguments, index)) : &value.get_array()[place];
    value = found != nullptr ? json::value(*found) : json::value("");
  }
  return value;
}

Made go_slice(Args arguments, Time /*now*/) {
  const json::array items = list_of(arguments[0]);
  const std::int64_t size = arguments[0].is_array() ? std::ssize(items) : std::ssize(text(arguments, 0));
  const std::int64_t from = arguments.size() > 1 ? number_of(arguments[1]) : 0;
  const std::int64_t to = arguments.size() > 2 ? number_of(arguments[2]) : size;
  if (from < 0 || from > to || to > size) {
    return fail("the bounds are out of range");
  }
  return arguments[0].is_array() ? Made(json::array(items.begin() + from, items.begin() + to))
                                 : made(cut(text(arguments, 0), from, to));
}

Made go_html(Args arguments, Time now) {
  Made whole = go_print(arguments, now);
  for (const auto& [raw, escaped] :
       {std::pair{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"'", "&#39;"}, {"\"", "&#34;"}}) {
    whole = whole ? replaced(text_of(*whole), raw, escaped) : whole;
  }
  return whole;
}

Made sprig_dict(Args arguments, Time /*now*/) {
  json::object map;
  for (std::size_t index = 0; index < arguments.size(); index += 2) {
    map[text(arguments, index)] = index + 1 < arguments.size() ? arguments[index + 1] : json::value("");
  }
  return map;
}

Made sprig_indent(Args arguments, std::string_view start) {
  const std::string margin(static_cast<std::size_t>(std::clamp<std::int64_t>(number_of(arguments[0]), 0, 1000)), ' ');
  const Made body = replaced(text(arguments, 1), "\n", "\n" + margin);
  return body ? made(fmt::format("{}{}{}", start, margin, text_of(*body))) : body;
}

Made sprig_date_modify(Args arguments, Time /*now*/) {
  const std::string change = text(arguments, 0);
  const auto amount =
      parse_duration(std::string_view(change).substr(change.starts_with('-') || change.starts_with('+') ? 1 : 0));
  return amount ? Made(time_value(moment_of(arguments[1]) + (change.starts_with('-') ? -*amount : *amount)))
                : fail("\"{}\" is not a duration", excerpt(change, 60));
}

// Wrapping round, as Go's integers do.
Made fold(Args arguments, std::uint64_t (*step)(std::uint64_t, std::uint64_t)) {
  return static_cast<std::int64_t>(std::accumulate(arguments.begin() + 1, arguments.end(),
                                                   static_cast<std::uint64_t>(number_of(arguments[0])),
                                                   [&](std::uint64_t sum, const json::value& each) {
                                                     return step(sum, static_cast<std::uint64_t>(number_of(each)));
                                                   }));
}

std::vector<Function> built_ins() {
  return {
      {"and", 1, any, [](Args a, Time) { return first_that_is(a, false); }},
      {"or", 1, any, [](Args a, Time) { return first_that_is(a, true); }},
      {"not", 1, 1, [](Args a, Time) { return Made(!is_true(a[0])); }},
      {"eq", 2, any, [](Args a, Time) { return Made(std::count(a.begin() + 1, a.end(), a[0]) > 0); }},
      {"ne", 2, 2, [](Args a, Time) { return Made(a[0] != a[1]); }},
      {"lt", 2, 2, [](Args a, Time) { return compare(a, true, false, false); }},
      {"le", 2, 2, [](Args a, Time) { return compare(a, true, true, false); }},
      {"gt", 2, 2, [](Args a, Time) { return compare(a, false, false, true); }},
      {"ge", 2, 2, [](Args a, Time) { return compare(a, false, true, true); }},
      {"len", 1, 1,
       [](Args a, Time) {
         return Made(a[0].is_structured() ? std::ssize(JsonView(a[0]).keys()) + std::ssize(JsonView(a[0]).items())
                                          : std::ssize(text(a, 0)));
       }},
      {"index", 1, any, go_index},
      {"slice", 1, 3, go_slice},
      {"print", 0, any, go_print},
      {"printf", 1, any, go_printf},
      {"println", 0, any, [](Args a, Time) { return made(joined(a, " ") + "\n"); }},
      {"html", 1, any, go_html},
      {"js", 1, any,
       [](Args a, Time now) {
         const std::string quoted = to_json(*go_print(a, now));
         return made(quoted.substr(1, quoted.size() - 2));
       },
       Yields::JsonStringContent},
      {"urlquery", 1, any,
       [](Args a, Time now) { return replaced(net::url_encode(text_of(*go_print(a, now))), "%20", "+"); },
       Yields::UrlText},
  };
}

std::vector<Function> text_functions() {
  return {
      {"upper", 1, 1, [](Args a, Time) { return made(upper(text(a, 0), false)); }},
      {"title", 1, 1, [](Args a, Time) { return made(upper(text(a, 0), true)); }},
      {"lower", 1, 1, [](Args a, Time) { return made(to_lower(text(a, 0))); }},
      {"trim", 1, 1, [](Args a, Time) { return made(trim(text(a, 0))); }},
      {"trimAll", 2, 2,
       [](Args a, Time) {
         const std::string s = text(a, 1).erase(0, text(a, 1).find_first_not_of(text(a, 0)));
         return made(s.substr(0, s.find_last_not_of(text(a, 0)) + 1));
       }},
      {"trimPrefix", 2, 2,
       [](Args a, Time) {
         return made(text(a, 1).substr(text(a, 1).starts_with(text(a, 0)) ? text(a, 0).size() : 0));
       }},
      {"trimSuffix", 2, 2,
       [](Args a, Time) {
         return made(
             text(a, 1).substr(0, text(a, 1).size() - (text(a, 1).ends_with(text(a, 0)) ? text(a, 0).size() : 0)));
       }},
      {"trunc", 2, 2,
       [](Args a, Time) {
         const std::int64_t n = number_of(a[0]);
         const std::string s = text(a, 1);
         return made(n < 0 ? cut(s, std::ssize(s) + n, std::ssize(s)) : cut(s, 0, n));
       }},
      {"abbrev", 2, 2,
       [](Args a, Time) {
         const std::int64_t n = number_of(a[0]);
         const std::string s = text(a, 1);
         return made(n < 4 || std::ssize(s) <= n ? s : cut(s, 0, n - 3) + "...");
       }},
      {"substr", 3, 3,
       [](Args a, Time) {
         return made(cut(text(a, 2), number_of(a[0]), number_of(a[1]) < 0 ? std::ssize(text(a, 2)) : number_of(a[1])));
       }},
      {"repeat", 2, 2,
       [](Args a, Time) {
         return replaced(
             std::string(static_cast<std::size_t>(std::clamp<std::int64_t>(number_of(a[0]), 0, 10'000)), '.'), ".",
             text(a, 1));
       }},
      {"replace", 3, 3, [](Args a, Time) { return replaced(text(a, 2), text(a, 0), text(a, 1)); }},
      {"contains", 2, 2, [](Args a, Time) { return Made(text(a, 1).contains(text(a, 0))); }},
      {"hasPrefix", 2, 2, [](Args a, Time) { return Made(text(a, 1).starts_with(text(a, 0))); }},
      {"hasSuffix", 2, 2, [](Args a, Time) { return Made(text(a, 1).ends_with(text(a, 0))); }},
      {"quote", 1, any,
       [](Args a, Time) {
         return made(joined(a, " ", [](const json::value& each) { return to_json(json::value(text_of(each))); }));
       },
       Yields::Json},
      {"squote", 1, any, [](Args a, Time) { return made("'" + joined(a, "' '") + "'"); }},
      {"cat", 1, any, [](Args a, Time) { return made(joined(a, " ")); }},
      {"indent", 2, 2, [](Args a, Time) { return sprig_indent(a, ""); }},
      {"nindent", 2, 2, [](Args a, Time) { return sprig_indent(a, "\n"); }},
      {"nospace", 1, 1,
       [](Args a, Time) {
         std::string s = text(a, 0);
         std::erase_if(s, [](unsigned char c) { return std::isspace(c); });
         return made(s);
       }},
      {"splitList", 2, 2, [](Args a, Time) { return Made(split_at(text(a, 1), text(a, 0))); }},
      {"join", 2, 2, [](Args a, Time) { return made(joined(list_of(a[1]), text(a, 0))); }},
      {"toString", 1, 1, [](Args a, Time) { return made(text(a, 0)); }},
      {"b64enc", 1, 1, [](Args a, Time) { return made(net::base64_encode(text(a, 0))); }},
      {"sha256sum", 1, 1, [](Args a, Time) { return made(net::to_hex(net::sha256(text(a, 0)))); }},
  };
}

std::vector<Function> data_functions() {
  constexpr auto encode = [](Args a, Time) { return made(as_json(a[0])); };
  return {
      {"default", 2, 2, [](Args a, Time) { return Made(is_true(a[1]) ? a[1] : a[0]); }},
      {"empty", 1, 1, [](Args a, Time) { return Made(!is_true(a[0])); }},
      {"coalesce", 1, any, [](Args a, Time) { return first_that_is(a, true); }},
      {"ternary", 3, 3, [](Args a, Time) { return Made(is_true(a[2]) ? a[0] : a[1]); }},
      {"toJson", 1, 1, encode, Yields::Json},
      {"toRawJson", 1, 1, encode, Yields::Json},
      {"toPrettyJson", 1, 1, encode, Yields::Json},
      {"fromJson", 1, 1, [](Args a, Time) { return Made(parse_json(text(a, 0)).value_or(nullptr)); }},
      {"list", 0, any, [](Args a, Time) { return Made(a); }},
      {"first", 1, 1, [](Args a, Time) { return Made(list_of(a[0]).empty() ? json::value() : list_of(a[0]).front()); }},
      {"last", 1, 1, [](Args a, Time) { return Made(list_of(a[0]).empty() ? json::value() : list_of(a[0]).back()); }},
      {"has", 2, 2, [](Args a, Time) { return Made(std::ranges::count(list_of(a[1]), a[0]) > 0); }},
      {"sortAlpha", 1, 1,
       [](Args a, Time) {
         json::array items = list_of(a[0]);
         std::ranges::sort(items, {}, text_of);
         return Made(items);
       }},
      {"dict", 0, any, sprig_dict},
      {"get", 2, 2, go_index},
      {"hasKey", 2, 2, [](Args a, Time) { return Made(JsonView(a[0])[text(a, 1)].exists()); }},
      {"keys", 1, 1,
       [](Args a, Time) {
         const auto keys = JsonView(a[0]).keys();
         return Made(json::array(keys.begin(), keys.end()));
       }},
      {"int", 1, 1, [](Args a, Time) { return Made(number_of(a[0])); }},
      {"atoi", 1, 1, [](Args a, Time) { return Made(number_of(a[0])); }},
      {"add", 1, any, [](Args a, Time) { return fold(a, [](std::uint64_t x, std::uint64_t y) { return x + y; }); }},
      {"sub", 2, 2, [](Args a, Time) { return fold(a, [](std::uint64_t x, std::uint64_t y) { return x - y; }); }},
      {"mul", 1, any, [](Args a, Time) { return fold(a, [](std::uint64_t x, std::uint64_t y) { return x * y; }); }},
      {"div", 2, 2,
       [](Args a, Time) {
         return number_of(a[1]) > 0 ? Made(number_of(a[0]) / number_of(a[1])) : fail("the divisor is not above 0");
       }},
      {"now", 0, 0, [](Args, Time now) { return Made(time_value(now)); }},
      {"date", 2, 2, [](Args a, Time) { return made(format_layout(moment_of(a[1]), text(a, 0))); }},
      {"dateInZone", 3, 3,
       [](Args a, Time) {
         return text(a, 2) == "UTC" ? made(format_layout(moment_of(a[1]), text(a, 0)))
                                    : fail("only the zone UTC is supported");
       }},
      {"dateModify", 2, 2, sprig_date_modify},
      {"unixEpoch", 1, 1,
       [](Args a, Time) {
         return made(std::to_string(std::chrono::floor<Seconds>(moment_of(a[0])).time_since_epoch().count()));
       }},
      {"ago", 1, 1,
       [](Args a, Time now) { return made(format_duration(std::chrono::round<Seconds>(now - moment_of(a[0])))); }},
  };
}

}  // namespace

const Function* find_function(std::string_view name) {
  static const std::array tables = {built_ins(), text_functions(), data_functions()};
  for (const std::vector<Function>& table : tables) {
    if (const auto found = std::ranges::find(table, name, &Function::name); found != table.end()) {
      return &*found;
    }
  }
  return nullptr;
}

}  // namespace lifeboat::templates

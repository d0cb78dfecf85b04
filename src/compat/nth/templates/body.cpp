#include "compat/nth/templates/body.hpp"

#include <algorithm>

#include "compat/nth/templates/printing.hpp"
#include "compat/nth/templates/render.hpp"
#include "compat/nth/templates/runes.hpp"
#include "core/base/text.hpp"
#include "net/url.hpp"

namespace lifeboat::templates {
namespace {

using Output = std::vector<Printed>;
using Yields = Function::Yields;

// No field can have these names.
constexpr std::string_view time_key = "\ntime";
constexpr std::string_view duration_key = "\nduration";
constexpr std::string_view map_key = "\nmap";

// NOLINTBEGIN(misc-no-recursion): the data is our own, and the parser bounds the depth of JSON.
// With "_" for each byte of its text that is among `marks`.
Value value_of(const json::value& data, std::string_view marks, Context& context) {
  const JsonView view(data);
  if (const auto count = view[time_key].integer()) {
    return Timestamp{.time = absl::FromUnixMillis(*count)};
  }
  if (const auto count = view[duration_key].integer()) {
    return nanoseconds_of(absl::Milliseconds(*count));
  }
  if (data.is_object()) {
    const bool is_map = view[map_key].exists();
    Dict* dict = context.new_dict(is_map ? Dict::Type::TextMap : Dict::Type::Struct);
    for (const auto& field : (is_map ? data.at(map_key) : data).get_object()) {
      dict->entries[field.key()] = value_of(field.value(), marks, context);
    }
    return dict;
  }
  if (data.is_array()) {
    Items items;
    for (const json::value& item : data.get_array()) {
      items.push_back(value_of(item, marks, context));
    }
    return items;
  }
  std::string text = view.text();
  std::ranges::replace_if(text, [&](char byte) { return marks.contains(byte); }, '_');
  return data.is_string() ? Value(text) : decode_json(data, context);
}

std::string structure_of(const json::value& value) {
  std::string structure = std::to_string(std::to_underlying(value.kind()));
  if (value.is_object()) {
    for (const auto& field : value.get_object()) {
      structure += fmt::format("({}:{})", std::string_view(field.key()), structure_of(field.value()));
    }
  } else if (value.is_array()) {
    for (const json::value& item : value.get_array()) {
      structure += fmt::format("({})", structure_of(item));
    }
  }
  return structure;
}
// NOLINTEND(misc-no-recursion)

// Nothing if it is not valid.
std::optional<std::string> structure_of(const std::string& body, BodyType type) {
  if (type == BodyType::Json) {
    const auto parsed = parse_json(body);
    return parsed ? std::optional(structure_of(*parsed)) : std::nullopt;
  }
  if (std::ranges::any_of(body, [](char byte) { return byte <= ' ' || byte > '~'; })) {
    return std::nullopt;
  }
  return std::to_string(std::ranges::count(body, '&'));
}

std::string as_it_is(const Output& output) {
  std::string body;
  std::ranges::for_each(output, [&](const Printed& each) { body += each.text; });
  return body;
}

std::string escaped_for_form(const Output& output) {
  std::string body;
  for (const auto& [text, is_value, yields] : output) {
    body += is_value && yields != Yields::UrlText ? net::url_encode(text) : text;
  }
  return body;
}

// A value inside a string is escaped, and one outside is quoted.
std::string escaped_for_json(const Output& output) {
  std::string body;
  bool in_string = false;
  bool after_backslash = false;
  for (const auto& [text, is_value, yields] : output) {
    if (!is_value) {
      for (const char c : text) {
        in_string = in_string != (c == '"' && !after_backslash);
        after_backslash = c == '\\' && !after_backslash;
      }
      body += text;
      continue;
    }
    const std::string quoted = to_json(json::value(without_bad_bytes(text)));
    if (in_string) {
      const bool is_ready = yields == Yields::JsonStringContent && parse_json('"' + text + '"');
      body.append(after_backslash ? "\\" : "").append(is_ready ? text : quoted.substr(1, quoted.size() - 2));
      after_backslash = false;
    } else {
      body += yields != Yields::Json && (trim(body).starts_with('{') || trim(body).starts_with('[')) ? quoted : text;
    }
  }
  return body;
}

}  // namespace

json::value time_value(Time time) { return json::object{{time_key, time.time_since_epoch().count()}}; }
json::value duration_value(Duration duration) { return json::object{{duration_key, duration.count()}}; }

json::value map_value(json::object texts) {
  json::object tagged;
  tagged[map_key] = std::move(texts);
  return tagged;
}

Result<std::string> render_body(std::string_view text, const json::object& data, BodyType type, Time now,
                                const Environment& environment) {
  const auto render_without = [&](std::string_view marks) {
    Context context{.now = absl::FromUnixMillis(now.time_since_epoch().count()), .environment = environment};
    return render(text, value_of(data, marks, context), context);
  };
  const auto output = render_without("");
  if (!output || type == BodyType::Text) {
    return output ? Result<std::string>(as_it_is(*output)) : std::unexpected(output.error());
  }
  // What the template means is what it gives when no text in the data can end a string.
  const std::string tame = as_it_is(render_without(type == BodyType::Json ? "\"\\\n\r\t" : "&").value_or(Output()));
  const auto meant = structure_of(tame, type);
  std::string escaped = type == BodyType::Json ? escaped_for_json(*output) : escaped_for_form(*output);
  for (const std::string& body : {as_it_is(*output), escaped, tame}) {
    if (meant && structure_of(body, type) == meant) {
      return body;
    }
  }
  return escaped;
}

}  // namespace lifeboat::templates

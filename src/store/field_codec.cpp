#include "store/field_codec.hpp"

#include <boost/json/serialize.hpp>

namespace lifeboat::store {

bool FieldCodec::is_empty(std::string_view text, bool is_optional) {
  return text == "null" || text == "{}" || text == "[]" || text == R"("")" ||
         (!is_optional && (text == "false" || text == "0" || text == R"("0s")"));
}

std::string_view FieldCodec::read_scalar(JsonView json, std::string& value, std::size_t limit) {
  value = limit > 0 ? excerpt(json.text(), limit) : json.text();
  return json.is_text() ? "" : "text";
}

std::string_view FieldCodec::read_scalar(JsonView json, bool& value) {
  value = json.is_true();
  return json.is_boolean() ? "" : "true or false";
}

std::string_view FieldCodec::read_scalar(JsonView json, std::int64_t& value) {
  value = json.integer().value_or(0);
  return json.integer() ? "" : "a whole number";
}

std::string_view FieldCodec::read_scalar(JsonView json, std::size_t& value) {
  const bool is_in_range = json.integer() >= 0 && json.integer() <= longest_duration.count();
  value = is_in_range ? static_cast<std::size_t>(*json.integer()) : 0;
  return is_in_range ? "" : "a whole number in range";
}

std::string_view FieldCodec::read_scalar(JsonView json, Seconds& value) {
  std::size_t count = 0;
  const std::string_view expected = read_scalar(json, count);
  value = Seconds{count};
  return expected;
}

std::string_view FieldCodec::read_scalar(JsonView json, Duration& value) {
  const auto parsed = parse_duration(json.text());
  value = parsed.value_or(0s);
  return parsed ? "" : "a duration, such as 10m";
}

std::string_view FieldCodec::read_scalar(JsonView json, Time& value) {
  const auto parsed = json.time();
  value = parsed.value_or(Time{});
  return parsed ? "" : "an RFC 3339 time";
}

std::string_view FieldCodec::read_scalar(JsonView json, Share& value) {
  const auto parsed = Share::parse(json.is_text() ? json.text() : to_json(json.copy()));
  value = parsed.value_or(Share{});
  return parsed ? "" : "a count or a percentage";
}

void FieldCodec::check_version(const Result<json::value>& document) {
  const auto version = object_["v"].integer();
  if (!document) {
    complain("it is " + document.error().message, false);
  } else if (version > format_version) {
    complain(fmt::format("it has version {}", version.value_or(0)), true);
  } else if (version != format_version) {
    complain("it has no valid \"v\"", false);
  }
}

void FieldCodec::note_read(std::string_view key, JsonView json, std::string_view expected,
                           const FieldOptions& options) {
  if (expected.empty() || options.lenient || !is_strict_) {
    return;
  }
  if (!json.exists()) {
    complain(fmt::format("it has no \"{}\"", key), false);
  } else if (expected == known_name && json.text_size() > 0) {
    complain(fmt::format("it has {} \"{}\"", key, excerpt(json.text(), 40)), true);
  } else {
    complain(fmt::format("\"{}\" is not {}", key, expected), false);
  }
}

// The first complaint is the one that is kept.
void FieldCodec::complain(const std::string& why, bool takes_later_release) {
  if (problem_.why.empty()) {
    problem_.why = takes_later_release ? why + ", which takes a later release of Lifeboat" : why;
    problem_.from_later_release = takes_later_release;
  }
}

std::string FieldCodec::text_of(std::string_view key) const {
  const auto* found = find_pointer(fields_, [key](const auto& field) { return field.first == key; });
  return found != nullptr && found->second.starts_with('{') ? found->second : "";
}

// Empty text removes the field. Where a key stands twice, both are set.
void FieldCodec::put(std::string_view key, const std::string& text) {
  const auto has_key = [key](const auto& field) { return field.first == key; };
  if (text.empty()) {
    std::erase_if(fields_, has_key);
  } else if (std::ranges::none_of(fields_, has_key)) {
    fields_.emplace_back(key, text);
  } else {
    std::ranges::replace_if(fields_, has_key, std::pair(std::string(key), text));
  }
}

std::string FieldCodec::finish() const {
  std::string text = "{";
  for (const auto& [key, value] : fields_) {
    text.append(text.size() > 1 ? "," : "").append(json::serialize(json::string_view(key))).append(":").append(value);
  }
  return text + "}";
}

}  // namespace lifeboat::store

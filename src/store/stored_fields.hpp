#pragma once

#include <algorithm>
#include <expected>
#include <string>
#include <utility>
#include <vector>

#include "core/base/text.hpp"
#include "core/model/node.hpp"
#include "runtime/json.hpp"

// What all of our annotations on a Node have in common: a JSON object with a version.
namespace lifeboat::store::stored_fields {

constexpr std::int64_t format_version = 1;

// Reads fields strictly: a deadline that is there but unreadable must not pass for no deadline.
class Reader {
 public:
  Reader(std::string name, const std::string& text) : problem_{.name = std::move(name)} {
    auto parsed = parse_json(text);
    if (!parsed) {
      complain("it is " + parsed.error().message);
      return;
    }
    document_ = std::move(*parsed);
    const auto version = JsonView(document_)["v"].integer();
    if (version > format_version) {
      blame_later_release(fmt::format("it has version {}", version.value_or(0)));
    } else if (version != format_version) {
      complain("it has no valid \"v\"");
    }
  }

  std::string text(std::string_view key) { return field(key, &JsonView::is_text, "text").text(); }
  bool flag(std::string_view key) { return field(key, &JsonView::is_boolean, "true or false").is_true(); }
  // For a field whose damage must not cost the rest.
  [[nodiscard]] JsonView lenient() const { return JsonView(document_); }
  JsonView list(std::string_view key) { return field(key, &JsonView::is_array, "a list"); }
  std::optional<std::int64_t> count(std::string_view key) {
    const JsonView value = JsonView(document_)[key];
    if (value.exists() && (value.integer() < 0 || value.integer() > longest_duration.count())) {
      complain(fmt::format("\"{}\" is not a whole number in range", key));
    }
    return value.integer();
  }
  std::optional<Seconds> seconds(std::string_view key) {
    const auto number = count(key);
    return number ? std::optional(Seconds{*number}) : std::nullopt;
  }
  std::optional<Duration> duration(std::string_view key) {
    const JsonView value = JsonView(document_)[key];
    const auto parsed = parse_duration(value.text());
    if (value.exists() && !parsed) {
      complain(fmt::format("\"{}\" is not a duration, such as 10m", key));
    }
    return parsed;
  }

  std::optional<Time> time(std::string_view key) {
    const JsonView value = JsonView(document_)[key];
    if (value.exists() && !value.time()) {
      complain(fmt::format("\"{}\" is not an RFC 3339 time", key));
    }
    return value.time();
  }

  void complain(std::string why) {
    if (problem_.why.empty()) {
      problem_.why = std::move(why);
    }
  }
  void blame_later_release(const std::string& why) {
    problem_.from_later_release = problem_.from_later_release || problem_.why.empty();
    complain(why + ", which takes a later release of Lifeboat");
  }

  template <class T>
  [[nodiscard]] std::expected<T, Unreadable> result(T value) const {
    return problem_.why.empty() ? std::expected<T, Unreadable>(std::move(value)) : std::unexpected(problem_);
  }

 private:
  JsonView field(std::string_view key, bool (JsonView::*has_type)() const, std::string_view type) {
    const JsonView value = JsonView(document_)[key];
    if (value.exists() && !(value.*has_type)()) {
      complain(fmt::format("\"{}\" is not {}", key, type));
    }
    return value;
  }

  json::value document_;
  Unreadable problem_;
};

// Writes fields over the document as it was stored, which keeps those that it does not know. Empty ones are left out.
class Writer {
 public:
  explicit Writer(const std::string& stored) : fields_(split_json_object(stored)) {}

  void version() { put("v", true, format_version); }

  void text(std::string_view key, std::string_view value) { put(key, !value.empty(), json::string(value)); }
  void flag(std::string_view key, bool value) { put(key, value, true); }
  void time(std::string_view key, std::optional<Time> value) { text(key, value ? format_time(*value) : ""); }
  void seconds(std::string_view key, std::optional<Seconds> value) {
    put(key, value.has_value(), value.value_or(0s).count());
  }
  void count(std::string_view key, std::size_t value) { put(key, value > 0, value); }
  void list(std::string_view key, const json::array& value) { put(key, !value.empty(), value); }
  void duration(std::string_view key, Duration value) { text(key, value > 0s ? format_duration(value) : ""); }
  // For a value that is JSON text already, or empty.
  void nested(std::string_view key, const std::string& text) { put_text(key, text == "{}" ? "" : text); }
  // A writer for the object under that key.
  [[nodiscard]] Writer inner(std::string_view key) const {
    const auto found = std::ranges::find(fields_, key, [](const auto& field) { return std::string_view(field.first); });
    return Writer(found == fields_.end() ? "" : found->second);
  }

  [[nodiscard]] std::string finish() const {
    std::string text;
    for (const auto& [key, value] : fields_) {
      text += fmt::format("{}{}:{}", text.empty() ? "" : ",", to_json(json::string(key)), value);
    }
    return "{" + text + "}";
  }

 private:
  void put(std::string_view key, bool present, const json::value& value) {
    put_text(key, present ? to_json(value) : "");
  }

  // Where a key stands twice, both are set.
  void put_text(std::string_view key, const std::string& text) {
    const auto has_key = [key](const auto& field) { return field.first == key; };
    if (text.empty()) {
      std::erase_if(fields_, has_key);
      return;
    }
    if (std::ranges::none_of(fields_, has_key)) {
      fields_.emplace_back(key, "");
    }
    for (auto& field : fields_) {
      if (has_key(field)) {
        field.second = text;
      }
    }
  }

  std::vector<std::pair<std::string, std::string>> fields_;
};

}  // namespace lifeboat::store::stored_fields

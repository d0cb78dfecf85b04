#pragma once

#include <algorithm>
#include <limits>
#include <ranges>
#include <span>

#include "core/base/find.hpp"
#include "store/objects.hpp"

// Each stored format lists its fields once, in a function `fields(FieldCodec&, T&)`. The codec runs that one table to
// read the format and to write it, so the two cannot disagree.
namespace lifeboat::store {

constexpr std::int64_t format_version = 1;

struct FieldOptions {
  bool lenient = false;   // A damaged value is ignored. All fields of nested objects are lenient.
  bool always = false;    // It is written even if it is empty, zero or false.
  bool required = false;  // An annotation without it is unreadable.
  std::size_t limit = 0;  // If set, no more bytes of a text or items of a list are read.
};

// The stored names of an enum's values, in their order. formats.hpp gives them for each enum.
template <class Enum>
inline constexpr std::span<const std::string_view> stored_names{};

class FieldCodec {
 public:
  // An annotation's own fields are read strictly: a deadline that is unreadable must not pass for no deadline.
  template <class T>
  static std::expected<T, Unreadable> decode(std::string name, const std::string& text, T value) {
    const auto document = parse_json(text);
    FieldCodec codec(document ? JsonView(*document) : JsonView());
    codec.is_strict_ = true;
    codec.problem_.name = std::move(name);
    codec.check_version(document);
    fields(codec, value);
    value.stored = text;
    return codec.problem_.why.empty() ? std::expected<T, Unreadable>(std::move(value))
                                      : std::unexpected(codec.problem_);
  }

  // It writes over the text that was read, which keeps the fields that this release does not know.
  template <class T>
  static std::string encode(T value) {
    FieldCodec codec(value.stored);
    codec.put("v", std::to_string(format_version));
    fields(codec, value);
    return codec.finish();
  }

  // Returns what the value should have been, or nothing if it has been read.
  template <class T>
  static std::string_view read(JsonView json, T& value, std::size_t limit = 0);
  // The JSON text, written over `stored`.
  template <class T>
  static std::string write(T& value, const std::string& stored = "");

  template <class T>
  void operator()(std::string_view key, T& value, FieldOptions options = {}) {
    if (mode_ != Mode::Read) {
      const std::string text = mode_ == Mode::Write ? write(value, text_of(key)) : "";
      put(key, !options.always && is_empty(text, is_optional<T>) ? "" : text);
    } else if (const JsonView json = object_[key]; json.exists() || options.required) {
      note_read(key, json, read(json, value, options.limit), options);
    }
  }

  // For an optional value whose fields stand among those of this object. It is there if `key` is.
  template <class T, class Table>
  void inlined(std::string_view key, std::optional<T>& value, Table table) {
    if (mode_ == Mode::Read ? has(key) : value.has_value()) {
      table(value ? *value : value.emplace());
    } else if (mode_ != Mode::Read) {
      T absent{};
      const Mode before = std::exchange(mode_, Mode::Erase);
      table(absent);
      mode_ = before;
    }
  }

  // Treats the whole object as absent.
  template <class T>
  void discard(T& value) {
    value = {};
    fields_.clear();
  }

  [[nodiscard]] bool is_reading() const { return mode_ == Mode::Read; }
  [[nodiscard]] bool has(std::string_view key) const { return object_[key].exists(); }
  [[nodiscard]] JsonView object() const { return object_; }
  [[nodiscard]] JsonView operator[](std::string_view key) const { return object_[key]; }

 private:
  enum class Mode : std::uint8_t { Read, Write, Erase };

  template <class T>
  static constexpr bool is_optional = requires(T value) {
    value.reset();
    *value;
  };
  static constexpr std::string_view known_name = "a known name";

  explicit FieldCodec(JsonView object) : object_(object) {}
  explicit FieldCodec(const std::string& stored) : mode_(Mode::Write), fields_(split_json_object(stored)) {}

  static bool is_empty(std::string_view text, bool is_optional);
  static std::string_view read_scalar(JsonView json, std::string& value, std::size_t limit);
  static std::string_view read_scalar(JsonView json, bool& value);
  static std::string_view read_scalar(JsonView json, std::int64_t& value);
  static std::string_view read_scalar(JsonView json, std::size_t& value);
  static std::string_view read_scalar(JsonView json, Seconds& value);
  static std::string_view read_scalar(JsonView json, Duration& value);
  static std::string_view read_scalar(JsonView json, Time& value);
  static std::string_view read_scalar(JsonView json, Share& value);

  void check_version(const Result<json::value>& document);
  void note_read(std::string_view key, JsonView json, std::string_view expected, const FieldOptions& options);
  void complain(const std::string& why, bool takes_later_release);
  [[nodiscard]] std::string text_of(std::string_view key) const;
  void put(std::string_view key, const std::string& text);
  [[nodiscard]] std::string finish() const;

  Mode mode_ = Mode::Read;
  JsonView object_;
  bool is_strict_ = false;
  Unreadable problem_;
  std::vector<std::pair<std::string, std::string>> fields_;  // Each key, with its value as JSON text.
};

template <class T>
std::string_view FieldCodec::read(JsonView json, T& value, std::size_t limit) {
  if constexpr (is_optional<T>) {
    std::remove_cvref_t<decltype(*value)> inner{};
    const std::string_view expected = read(json, inner, limit);
    value = expected.empty() ? T(std::move(inner)) : T();
    return expected;
  } else if constexpr (std::is_same_v<T, std::string>) {
    return read_scalar(json, value, limit);
  } else if constexpr (std::is_same_v<T, std::vector<Requirement>>) {
    value = decode_selector(json);
    return "";
  } else if constexpr (std::is_enum_v<T>) {
    constexpr auto names = stored_names<T>;
    const auto found = json.is_text() ? std::ranges::find(names, json.text()) : names.end();
    if (found != names.end()) {
      value = static_cast<T>(found - names.begin());
    }
    return found != names.end() ? "" : known_name;
  } else if constexpr (requires { value.emplace_back(); }) {
    for (const JsonView item : json.items() | std::views::take(limit > 0 ? limit : std::numeric_limits<int>::max())) {
      read(item, value.emplace_back());
    }
    return json.is_array() ? "" : "a list";
  } else if constexpr (requires { read_scalar(json, value); }) {
    return read_scalar(json, value);
  } else {
    FieldCodec nested(json);
    fields(nested, value);
    return json.is_object() ? "" : "an object";
  }
}

template <class T>
std::string FieldCodec::write(T& value, const std::string& stored) {
  if constexpr (is_optional<T>) {
    return value ? write(*value, stored) : "null";
  } else if constexpr (std::is_same_v<T, std::string> || std::is_arithmetic_v<T>) {
    return to_json(json::value(value));
  } else if constexpr (std::is_same_v<T, std::vector<Requirement>>) {
    return to_json(selector_object(value));
  } else if constexpr (std::is_enum_v<T>) {
    constexpr auto names = stored_names<T>;
    return fmt::format("\"{}\"", names[std::to_underlying(value)]);
  } else if constexpr (requires { value.emplace_back(); }) {
    return "[" + join(collect(value, [](auto& item) { return write(item); }), ",") + "]";
  } else if constexpr (std::is_same_v<T, Seconds>) {
    return std::to_string(value.count());
  } else if constexpr (std::is_same_v<T, Duration>) {
    return '"' + format_duration(value) + '"';
  } else if constexpr (std::is_same_v<T, Time>) {
    return '"' + format_time(value) + '"';
  } else if constexpr (std::is_same_v<T, Share>) {
    return '"' + value.text() + '"';
  } else {
    FieldCodec nested(stored);
    if constexpr (requires { value.stored; }) {
      nested.fields_ = split_json_object(value.stored);
    }
    fields(nested, value);
    return nested.finish();
  }
}

}  // namespace lifeboat::store

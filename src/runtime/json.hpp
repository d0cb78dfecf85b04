#pragma once

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <boost/json/value.hpp>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.hpp"
#include "core/base/time.hpp"

// Nearly all JSON here was written by someone else, and a field that is missing or of another type must not be a crash.
namespace lifeboat {

namespace json = boost::json;

constexpr std::size_t max_json_depth = 64;

// The error never quotes the text, which may hold a secret.
Result<json::value> parse_json(std::string_view text, json::storage_ptr storage = {});
// What an arena takes at first for a parsed pod or Node. One allocation is much quicker than the thousand of its parts.
constexpr std::size_t usual_object_memory = 48UZ << 10U;
std::string to_json(const json::value& value);
// The fields of an object, each as its own JSON text, or none if `text` is no object. Parsing would round long numbers.
std::vector<std::pair<std::string, std::string>> split_json_object(std::string_view text);

// The value as an object, which it is made if it is not.
inline json::object& object_at(json::value& value) {
  return value.is_object() ? value.get_object() : value.emplace_object();
}

// {"a": {"b": value}}, for the keys a and b.
json::object nested(std::initializer_list<std::string_view> keys, json::value value);

inline json::array to_array(const auto& items) { return json::array(items.begin(), items.end()); }

// Reads a document that someone else wrote. Whatever is missing, or of another type, reads as empty.
class JsonView {
 public:
  JsonView() = default;
  explicit JsonView(const json::value& value) : value_(&value) {}

  JsonView operator[](std::string_view key) const;
  [[nodiscard]] bool exists() const { return value_ != nullptr && !value_->is_null(); }
  [[nodiscard]] bool is_text() const { return exists() && value_->is_string(); }
  [[nodiscard]] bool is_boolean() const { return exists() && value_->is_bool(); }
  [[nodiscard]] bool is_array() const { return exists() && value_->is_array(); }
  [[nodiscard]] bool is_object() const { return exists() && value_->is_object(); }

  // On the heap, since the document may be in an arena.
  [[nodiscard]] json::value copy() const {
    return exists() ? json::value(*value_, json::storage_ptr()) : json::value();
  }
  [[nodiscard]] std::string text() const { return is_text() ? std::string(value_->get_string()) : std::string(); }
  [[nodiscard]] std::size_t text_size() const { return is_text() ? value_->get_string().size() : 0; }
  [[nodiscard]] bool is_true() const { return is_boolean() && value_->get_bool(); }
  [[nodiscard]] std::optional<std::int64_t> integer() const;
  [[nodiscard]] std::optional<Time> time() const { return parse_rfc3339(text()); }
  [[nodiscard]] std::vector<JsonView> items() const;
  [[nodiscard]] std::vector<std::string> texts() const;
  [[nodiscard]] std::vector<std::string_view> keys() const;

 private:
  const json::value* value_ = nullptr;
};

}  // namespace lifeboat

#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "runtime/files.hpp"
#include "runtime/json.hpp"

// A template's values are Go's, since what a template prints depends on their types.
namespace lifeboat::templates {

// Of the output, and of any one value.
constexpr std::size_t max_output_bytes = 256UZ << 10U;

struct Integer {
  enum class Type : std::uint8_t { Int, Int64, Nanoseconds, Month, Weekday };
  std::int64_t value = 0;
  Type type = Type::Int;
};

struct Zone {
  absl::TimeZone rules = absl::UTCTimeZone();
  bool has_name = true;  // One that was parsed from an offset has none.
};

struct Timestamp {
  absl::Time time = absl::FromCivil(absl::CivilSecond(1), absl::UTCTimeZone());  // Go's zero.
  Zone zone;
};

struct Dict;
struct Value;
using Items = std::vector<Value>;
using List = std::shared_ptr<const Items>;  // Null for Go's nil slice.

struct Value {
  std::variant<std::monostate, bool, Integer, double, std::string, List, Dict*, Timestamp, Zone> held;

  Value() = default;
  Value(bool flag) : held(flag) {}
  Value(Integer number) : held(number) {}
  Value(double number) : held(number) {}
  Value(std::string text) : held(std::move(text)) {}
  Value(std::string_view text) : held(std::string(text)) {}
  Value(const char* text) : held(std::string(text)) {}
  Value(List list) : held(std::move(list)) {}
  Value(Items items) : held(std::make_shared<const Items>(std::move(items))) {}
  Value(Dict* dict) : held(dict) {}
  Value(Timestamp time) : held(time) {}
  Value(Zone zone) : held(zone) {}

  template <class T>
  [[nodiscard]] const T* as() const {
    return std::get_if<T>(&held);
  }
  [[nodiscard]] bool is_nil() const { return held.index() == 0; }
  [[nodiscard]] const Items* items() const;  // Null unless it is a list.
  [[nodiscard]] Dict* dict() const { return as<Dict*>() != nullptr ? *as<Dict*>() : nullptr; }
};

struct Dict {
  // What a missing key gives: nothing, an empty text, or an error.
  enum class Type : std::uint8_t { Map, TextMap, Struct };
  Type type = Type::Map;
  std::map<std::string, Value, std::less<>> entries;
};

// What one rendering can see and owns. Dicts are shared and can be changed, and so can hold themselves.
struct Context {
  absl::Time now;
  const Environment& environment;
  std::deque<Dict> dicts;

  Dict* new_dict(Dict::Type type = Dict::Type::Map) { return &dicts.emplace_back(Dict{.type = type}); }
};

inline Value int_value(std::integral auto number) { return Integer{.value = static_cast<std::int64_t>(number)}; }
inline Value int64_value(std::int64_t number) { return Integer{.value = number, .type = Integer::Type::Int64}; }

// Roughly the bytes that it takes to print. Past max_output_bytes, or if it is nested too deeply, it stops counting.
// Every other function here needs a value that is within that limit.
std::size_t weight_of(const Value& value);

// As `if` has it.
bool is_true(const Value& value);
bool are_deeply_equal(const Value& a, const Value& b);
Value deep_copy(const Value& value, Context& context);

// As Sprig converts: what is no number is 0.
std::int64_t to_integer(const Value& value);
double to_real(const Value& value);
// As Go writes a literal: "0x1F", "017", "1_000".
std::optional<std::int64_t> parse_go_integer(std::string_view text);
std::optional<double> parse_real(std::string_view text);

}  // namespace lifeboat::templates

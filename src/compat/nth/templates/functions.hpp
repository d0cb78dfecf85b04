#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "compat/nth/templates/values.hpp"

// NTH's templates can call Go's built-in functions and Sprig's. Each file under functions/ has those of one subject.
// They take an argument of another type where Go would refuse it, which no template that works in NTH can tell.
namespace lifeboat::templates {

// One call's arguments. Reading one as what it cannot be gives an empty value, and fails the call.
class Call {
 public:
  Call(std::span<const Value> arguments, Context& dependencies, bool strictly)
      : all(arguments), context(dependencies), is_strict(strictly) {}

  const Value& operator[](std::size_t index) const { return all[index]; }
  [[nodiscard]] std::span<const Value> from(std::size_t index) const { return all.subspan(index); }
  [[nodiscard]] std::string text(std::size_t index) const;
  [[nodiscard]] std::int64_t integer(std::size_t index) const { return to_integer(all[index]); }
  [[nodiscard]] double real(std::size_t index) const { return to_real(all[index]); }
  // Of things to make, which is refused if they would not fit the output.
  std::size_t count(std::size_t index, std::size_t bytes_each = 1);
  const Items& list(std::size_t index);
  Dict& dict(std::size_t index);
  Timestamp time(std::size_t index);

  Value fail(std::string_view why);
  // For a function whose `must` form fails where it does not itself.
  Value fail_or(std::string_view why, Value fallback) { return is_strict ? fail(why) : std::move(fallback); }

  std::span<const Value> all;
  Context& context;
  bool is_strict;
  std::string first_error;
};

constexpr std::size_t any_number = 1000;

struct Function {
  // What its result is ready for, and so is not escaped for again.
  enum class Yields : std::uint8_t { Text, Json, JsonStringContent, UrlText };

  std::string_view names;  // With spaces between.
  std::size_t fewest;
  std::size_t most;
  Value (*call)(Call&);
  Yields yields = Yields::Text;
};

// "mustToDate" finds toDate. Sprig's functions that Lifeboat lacks are found too, and fail when they are called.
const Function* find_function(std::string_view name);
// Of a time or a duration, which is its first argument.
const Function* find_method(const Value& receiver, std::string_view name);

std::span<const Function> built_in_functions();
std::span<const Function> text_functions();
std::span<const Function> word_functions();
std::span<const Function> pattern_functions();
std::span<const Function> number_functions();
std::span<const Function> date_functions();
std::span<const Function> collection_functions();
std::span<const Function> encoding_functions();
std::span<const Function> time_methods();
std::span<const Function> duration_methods();

// As Go's strings.SplitN, with a negative count for all.
std::vector<std::string> split_text(std::string_view text, std::string_view separator, std::int64_t most = -1);
inline Value list_of(const std::vector<std::string>& texts) { return Items(texts.begin(), texts.end()); }

}  // namespace lifeboat::templates

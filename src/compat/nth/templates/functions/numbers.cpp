// Sprig's arithmetic, and its sequences of numbers.

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "compat/nth/templates/functions.hpp"
#include "compat/nth/templates/printing.hpp"
#include "core/base/text.hpp"

namespace lifeboat::templates {
namespace {

// Unsigned, since Go's integers wrap around.
template <class Operation>
Value fold_integers(const Call& c, std::uint64_t start) {
  for (const Value& each : c.all) {
    start = Operation()(start, static_cast<std::uint64_t>(to_integer(each)));
  }
  return int64_value(static_cast<std::int64_t>(start));
}

Value subtract(Call& c) {
  return int64_value(
      static_cast<std::int64_t>(static_cast<std::uint64_t>(c.integer(0)) - static_cast<std::uint64_t>(c.integer(1))));
}

Value divide(Call& c, bool wants_remainder) {
  const std::int64_t by = c.integer(1);
  if (by == 0) {
    return c.fail("division by zero");
  }
  if (by == -1) {  // The lowest number has no opposite.
    return wants_remainder ? int64_value(0) : fold_integers<std::multiplies<>>(c, 1);
  }
  return int64_value(wants_remainder ? c.integer(0) % by : c.integer(0) / by);
}

struct Decimal {
  long double value = 0;
  std::size_t places = 0;
};

Decimal decimal_of(double number) {
  std::array<char, 400> digits{};
  std::to_chars(digits.data(), &digits.back(), number, std::chars_format::fixed);
  const std::string_view text = digits.data();
  return {.value = std::strtold(digits.data(), nullptr),
          .places = text.contains('.') ? text.size() - text.find('.') - 1 : 0};
}

// Sprig works in decimals, so that 0.1 and 0.2 make 0.3. Rounding to as many places as the result can have does that.
Value fold_decimals(Call& c, char operation, std::span<const Value> values) {
  constexpr std::size_t places_of_quotient = 16;
  constexpr std::size_t max_places = 400;
  Decimal result = decimal_of(to_real(values.front()));
  for (const Value& each : values.subspan(1)) {
    const auto [value, places] = decimal_of(to_real(each));
    if (operation == '*') {
      result = {result.value * value, result.places + places};
    } else if (operation != '/') {
      result = {result.value + (operation == '+' ? value : -value), std::max(result.places, places)};
    } else if (value != 0) {
      result = {result.value / value, places_of_quotient};
    } else {
      return c.fail("division by zero");
    }
    const std::string rounded = fmt::format("{:.{}f}", result.value, std::min(result.places, max_places));
    result.value = std::strtold(rounded.c_str(), nullptr);
  }
  return result.value == 0 ? 0.0 : static_cast<double>(result.value);
}

Value rounded(Call& c) {
  const double scale = std::pow(10, c.real(1));
  const double scaled = scale * c.real(0);
  const bool goes_up = scaled - std::trunc(scaled) >= (c.all.size() > 2 ? c.real(2) : 0.5);
  return (goes_up ? std::ceil(scaled) : std::floor(scaled)) / scale;
}

Value from_octal(Call& c) {
  const std::string text = c.text(0);
  std::int64_t number = 0;
  const char* end = text.data() + text.size();
  return int64_value(std::from_chars(text.data(), end, number, 8).ptr == end ? number : 0);
}

// It makes just enough of too many for the result to be refused.
Items sequence(std::int64_t start, std::int64_t stop, std::int64_t step, bool includes_stop = false) {
  Items numbers;
  while (step != 0 && ((step > 0 ? start < stop : start > stop) || (includes_stop && start == stop)) &&
         numbers.size() <= max_output_bytes / 2) {
    numbers.push_back(int_value(start));
    if (__builtin_add_overflow(start, step, &start)) {
      break;
    }
  }
  return numbers;
}

// As the shell's: LAST, FIRST LAST, or FIRST STEP LAST.
Value sequence_as_text(Call& c) {
  if (c.all.empty() || c.all.size() > 3) {
    return "";
  }
  const std::int64_t first = c.all.size() > 1 ? c.integer(0) : 1;
  const std::int64_t last = c.integer(c.all.size() - 1);
  const std::int64_t direction = last < first ? -1 : 1;
  const std::int64_t step = c.all.size() == 3 ? c.integer(1) : direction;
  return (step < 0) == (direction < 0) ? print_all(sequence(first, last, step, true)) : "";
}

constexpr auto of_numbers = std::to_array<Function>({
    {"int", 1, 1, [](Call& c) { return int_value(c.integer(0)); }},
    {"int64", 1, 1, [](Call& c) { return int64_value(c.integer(0)); }},
    {"float64", 1, 1, [](Call& c) -> Value { return c.real(0); }},
    {"atoi", 1, 1, [](Call& c) { return int_value(parse_integer(c.text(0)).value_or(0)); }},
    {"toDecimal", 1, 1, from_octal},
    {"add", 0, any_number, [](Call& c) { return fold_integers<std::plus<>>(c, 0); }},
    {"add1", 1, 1, [](Call& c) { return fold_integers<std::plus<>>(c, 1); }},
    {"mul", 1, any_number, [](Call& c) { return fold_integers<std::multiplies<>>(c, 1); }},
    {"sub", 2, 2, subtract},
    {"div", 2, 2, [](Call& c) { return divide(c, false); }},
    {"mod", 2, 2, [](Call& c) { return divide(c, true); }},
    {"max biggest", 1, any_number,
     [](Call& c) { return int64_value(to_integer(std::ranges::max(c.all, {}, to_integer))); }},
    {"min", 1, any_number, [](Call& c) { return int64_value(to_integer(std::ranges::min(c.all, {}, to_integer))); }},
    {"maxf", 1, any_number, [](Call& c) -> Value { return to_real(std::ranges::max(c.all, {}, to_real)); }},
    {"minf", 1, any_number, [](Call& c) -> Value { return to_real(std::ranges::min(c.all, {}, to_real)); }},
    {"addf", 0, any_number, [](Call& c) { return c.all.empty() ? Value(0.0) : fold_decimals(c, '+', c.all); }},
    {"add1f", 1, 1, [](Call& c) { return fold_decimals(c, '+', Items{c[0], 1.0}); }},
    {"subf", 1, any_number, [](Call& c) { return fold_decimals(c, '-', c.all); }},
    {"mulf", 1, any_number, [](Call& c) { return fold_decimals(c, '*', c.all); }},
    {"divf", 1, any_number, [](Call& c) { return fold_decimals(c, '/', c.all); }},
    {"floor", 1, 1, [](Call& c) -> Value { return std::floor(c.real(0)); }},
    {"ceil", 1, 1, [](Call& c) -> Value { return std::ceil(c.real(0)); }},
    {"round", 2, 3, rounded},
    {"until", 1, 1, [](Call& c) -> Value { return sequence(0, c.integer(0), c.integer(0) < 0 ? -1 : 1); }},
    {"untilStep", 3, 3, [](Call& c) -> Value { return sequence(c.integer(0), c.integer(1), c.integer(2)); }},
    {"seq", 0, any_number, sequence_as_text},
});

}  // namespace

std::span<const Function> number_functions() { return of_numbers; }

}  // namespace lifeboat::templates

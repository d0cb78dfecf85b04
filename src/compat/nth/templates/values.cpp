#include "compat/nth/templates/values.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "core/base/text.hpp"

namespace lifeboat::templates {
namespace {

constexpr std::size_t weight_of_item = 8;

// NOLINTBEGIN(misc-no-recursion): weigh() bounds the depth, for itself and for the others.
void weigh(const Value& value, std::size_t depth, std::size_t& sum) {
  sum += depth > max_json_depth ? max_output_bytes : weight_of_item;
  if (const auto* text = value.as<std::string>()) {
    sum += text->size();
  } else if (const Items* items = value.items()) {
    for (auto item = items->begin(); item != items->end() && sum <= max_output_bytes; ++item) {
      weigh(*item, depth + 1, sum);
    }
  } else if (const Dict* dict = value.dict()) {
    for (auto entry = dict->entries.begin(); entry != dict->entries.end() && sum <= max_output_bytes; ++entry) {
      sum += entry->first.size();
      weigh(entry->second, depth + 1, sum);
    }
  }
}

}  // namespace

const Items* Value::items() const {
  static const Items none;
  const List* list = as<List>();
  if (list == nullptr) {
    return nullptr;
  }
  return *list ? list->get() : &none;
}

std::size_t weight_of(const Value& value) {
  std::size_t sum = 0;
  weigh(value, 0, sum);
  return sum;
}

bool is_true(const Value& value) {
  if (const auto* text = value.as<std::string>()) {
    return !text->empty();
  }
  if (const Items* items = value.items()) {
    return !items->empty();
  }
  if (const Dict* dict = value.dict()) {
    return !dict->entries.empty();
  }
  return value.as<Timestamp>() != nullptr || value.as<Zone>() != nullptr || to_real(value) != 0;
}

bool are_deeply_equal(const Value& a, const Value& b) {
  if (a.held.index() != b.held.index()) {
    return false;
  }
  if (const Items* items = a.items()) {
    return std::ranges::equal(*items, *b.items(), are_deeply_equal);
  }
  if (const Dict* dict = a.dict()) {
    return std::ranges::equal(dict->entries, b.dict()->entries, [](const auto& one, const auto& other) {
      return one.first == other.first && are_deeply_equal(one.second, other.second);
    });
  }
  if (const auto* number = a.as<Integer>()) {
    return number->value == b.as<Integer>()->value && number->type == b.as<Integer>()->type;
  }
  if (const auto* time = a.as<Timestamp>()) {
    return time->time == b.as<Timestamp>()->time;
  }
  return a.as<std::string>() != nullptr ? *a.as<std::string>() == *b.as<std::string>() : to_real(a) == to_real(b);
}

Value deep_copy(const Value& value, Context& context) {
  if (const Dict* dict = value.dict()) {
    Dict* copy = context.new_dict(dict->type);
    for (const auto& [key, each] : dict->entries) {
      copy->entries[key] = deep_copy(each, context);
    }
    return copy;
  }
  if (value.items() == nullptr) {
    return value;
  }
  Items items;
  for (const Value& each : *value.items()) {
    items.push_back(deep_copy(each, context));
  }
  return items;
}
// NOLINTEND(misc-no-recursion)

std::int64_t to_integer(const Value& value) {
  if (const auto* number = value.as<Integer>()) {
    return number->type == Integer::Type::Nanoseconds ? 0 : number->value;
  }
  if (const auto* text = value.as<std::string>()) {
    const std::size_t point = text->find_last_not_of('0');
    const bool has_zero_fraction = point != std::string::npos && (*text)[point] == '.' && point + 1 < text->size();
    return parse_go_integer(std::string_view(*text).substr(0, has_zero_fraction ? point : text->size())).value_or(0);
  }
  const double real = to_real(value);
  return std::abs(real) < 0x1p63 ? static_cast<std::int64_t>(real) : std::numeric_limits<std::int64_t>::min();
}

double to_real(const Value& value) {
  if (const auto* number = value.as<Integer>()) {
    return static_cast<double>(number->value);
  }
  if (const auto* text = value.as<std::string>()) {
    return parse_real(*text).value_or(0);
  }
  if (const auto* flag = value.as<bool>()) {
    return *flag ? 1 : 0;
  }
  return value.as<double>() != nullptr ? *value.as<double>() : 0;
}

std::optional<std::int64_t> parse_go_integer(std::string_view text) {
  std::string digits = to_lower(text);
  const std::string sign = digits.starts_with('-') ? "-" : "";
  digits.erase(0, digits.starts_with('-') || digits.starts_with('+') ? 1 : 0);
  if (digits.find_first_of("_-") == 0) {
    return std::nullopt;
  }
  std::erase(digits, '_');
  int base = digits.starts_with('0') ? 8 : 10;
  for (const auto& [prefix, named] : {std::pair{"0x", 16}, std::pair{"0o", 8}, std::pair{"0b", 2}}) {
    if (base == 8 && digits.starts_with(prefix)) {
      base = named;
      digits.erase(0, 2);
    }
  }
  const std::string whole = sign + digits;
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(whole.data(), whole.data() + whole.size(), number, base);
  return error == std::errc() && end == whole.data() + whole.size() ? std::optional(number) : std::nullopt;
}

std::optional<double> parse_real(std::string_view text) {
  text.remove_prefix(text.starts_with('+') ? 1 : 0);
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace lifeboat::templates

#include "compat/nth/templates/functions.hpp"

#include <algorithm>

#include "compat/nth/templates/printing.hpp"
#include "core/base/find.hpp"
#include "core/base/text.hpp"

namespace lifeboat::templates {
namespace {

using Table = std::map<std::string_view, const Function*>;

constexpr Function not_built{
    "bcrypt htpasswd derivePassword genPrivateKey buildCustomCert genCA genCAWithKey genSelfSignedCert "
    "genSelfSignedCertWithKey genSignedCert genSignedCertWithKey encryptAES decryptAES getHostByName semver "
    "semverCompare urlParse urlJoin call",
    0, any_number, [](Call& c) { return c.fail("Lifeboat does not have this function"); }};

Table table_of(std::initializer_list<std::span<const Function>> groups) {
  Table table;
  for (const auto& group : groups) {
    for (const Function& function : group) {
      for (const std::string_view name : split(function.names, ' ')) {
        table.emplace(name, &function);
      }
    }
  }
  return table;
}

const Function* find_in(const Table& table, std::string_view name) { return value_at(table, name); }

}  // namespace

std::string Call::text(std::size_t index) const { return all[index].is_nil() ? "" : text_of(all[index]); }

std::size_t Call::count(std::size_t index, std::size_t bytes_each) {
  const auto wanted = static_cast<std::size_t>(integer(index));
  if (wanted > max_output_bytes / std::max(bytes_each, 1UZ)) {
    fail("the count is negative, or too large");
    return 0;
  }
  return wanted;
}

const Items& Call::list(std::size_t index) {
  if (all[index].items() == nullptr) {
    fail(fmt::format("it needs a list, and not {}", type_name_of(all[index])));
    return *Value(List()).items();
  }
  return *all[index].items();
}

Dict& Call::dict(std::size_t index) {
  Dict* given = all[index].dict();
  if (given == nullptr && !all[index].is_nil()) {
    fail(fmt::format("it needs a map, and not {}", type_name_of(all[index])));
  }
  return given != nullptr ? *given : *context.new_dict();
}

Timestamp Call::time(std::size_t index) {
  if (all[index].as<Timestamp>() == nullptr) {
    fail(fmt::format("it needs a time, and not {}", type_name_of(all[index])));
    return {};
  }
  return *all[index].as<Timestamp>();
}

Value Call::fail(std::string_view why) {
  set_if_empty(first_error, excerpt(why.empty() ? "it failed" : why));
  return {};
}

const Function* find_function(std::string_view name) {
  static const Table table =
      table_of({built_in_functions(), text_functions(), word_functions(), pattern_functions(), number_functions(),
                date_functions(), collection_functions(), encoding_functions(), std::span(&not_built, 1)});
  const Function* function = find_in(table, name);
  if (function == nullptr && name.starts_with("must") && name.size() > 4) {
    return find_in(table, to_lower(name.substr(4, 1)) + std::string(name.substr(5)));
  }
  return function;
}

const Function* find_method(const Value& receiver, std::string_view name) {
  static const Table for_times = table_of({time_methods()});
  static const Table for_durations = table_of({duration_methods()});
  const auto* number = receiver.as<Integer>();
  if (number != nullptr && number->type == Integer::Type::Nanoseconds && name != "String") {
    return find_in(for_durations, name);
  }
  const bool has_name = receiver.as<Zone>() != nullptr || (number != nullptr && number->type > Integer::Type::Int64);
  return receiver.as<Timestamp>() != nullptr || (has_name && name == "String") ? find_in(for_times, name) : nullptr;
}

}  // namespace lifeboat::templates

#include <re2/re2.h>

#include "cli/context.hpp"
#include "core/base/text.hpp"

namespace lifeboat::cli {

Result<std::vector<Requirement>> parse_selector(std::string_view text) {
  using enum Requirement::Operator;
  static const RE2 by_set(R"(\s*([\w./-]+)\s+(in|notin)\s*\(([\w.,\s-]*)\)\s*(?:,|$))");
  static const RE2 by_value(R"(\s*([\w./-]+)\s*(==|=|!=)\s*([\w.-]*)\s*(?:,|$))");
  static const RE2 by_presence(R"(\s*(!?)\s*([\w./-]+)\s*(?:,|$))");
  std::vector<Requirement> terms;
  for (re2::StringPiece rest = trim(text); !rest.empty();) {
    std::string key;
    std::string op;
    std::string values;
    if (RE2::Consume(&rest, by_set, &key, &op, &values)) {
      const auto listed = split(values, ',');
      terms.push_back({.key = key, .op = op == "in" ? In : NotIn, .values = {listed.begin(), listed.end()}});
      terms.back().values.resize(std::max(listed.size(), 1UZ));
    } else if (RE2::Consume(&rest, by_value, &key, &op, &values)) {
      terms.push_back({.key = key, .op = op == "!=" ? NotIn : In, .values = {values}});
    } else if (RE2::Consume(&rest, by_presence, &op, &key)) {
      terms.push_back({.key = key, .op = op.empty() ? Exists : DoesNotExist});
    } else {
      return fail("\"{}\" is not a term such as pool=db, zone in (a,b) or !spare",
                  excerpt({rest.data(), rest.size()}, 60));
    }
  }
  return terms;
}

}  // namespace lifeboat::cli

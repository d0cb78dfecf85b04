// Sprig's regular expressions. RE2 has Go's syntax, and takes time in proportion to the text.

#include <re2/re2.h>

#include <algorithm>

#include "compat/nth/templates/functions.hpp"
#include "core/base/text.hpp"

namespace lifeboat::templates {
namespace {

using Groups = std::vector<std::string_view>;

// The first argument's matches in the second.
class Matches {
 public:
  explicit Matches(Call& c, std::int64_t most = -1) : pattern_(c.text(0), RE2::Quiet), text(c.text(1)) {
    constexpr std::size_t max_groups = 100'000;
    if (!pattern_.ok()) {
      c.fail("the pattern is invalid: " + pattern_.error());
      return;
    }
    std::vector<re2::StringPiece> groups(static_cast<std::size_t>(pattern_.NumberOfCapturingGroups()) + 1);
    for (std::size_t from = 0;
         from <= text.size() && std::ssize(found) != most &&
         pattern_.Match(text, from, text.size(), RE2::UNANCHORED, groups.data(), static_cast<int>(groups.size()));) {
      const Groups match(groups.begin(), groups.end());
      // An empty match straight after another does not count.
      if (!match[0].empty() || found.empty() || end_of(found.back()) != start_of(match)) {
        found.push_back(match);
      }
      from = end_of(match) + (match[0].empty() ? 1 : 0);
      while (from < text.size() && (static_cast<unsigned char>(text[from]) & 0xC0U) == 0x80) {
        ++from;
      }
      if (found.size() * groups.size() > max_groups) {
        c.fail("there are too many matches");
        return;
      }
    }
  }

  [[nodiscard]] std::size_t start_of(const Groups& match) const {
    return static_cast<std::size_t>(match[0].data() - text.data());
  }
  [[nodiscard]] std::size_t end_of(const Groups& match) const { return start_of(match) + match[0].size(); }

  // By its number or its name.
  [[nodiscard]] std::string_view group(const Groups& match, const std::string& name) const {
    const auto named = pattern_.NamedCapturingGroups().find(name);
    const auto index = static_cast<std::size_t>(
        named != pattern_.NamedCapturingGroups().end() ? named->second : parse_integer(name).value_or(-1));
    return index < match.size() ? match[index] : "";
  }

 private:
  RE2 pattern_;

 public:
  std::string text;
  std::vector<Groups> found;
};

// $1, ${1}, $name and $$.
void expand_into(std::string& result, std::string_view rest, const Matches& matches, const Groups& match) {
  constexpr std::string_view of_names = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  while (!rest.empty() && result.size() <= max_output_bytes) {
    const bool is_braced = rest.starts_with("${");
    const std::size_t start = is_braced ? 2 : 1;
    const std::size_t end = rest[0] == '$' ? std::min(rest.find_first_not_of(of_names, start), rest.size()) : start;
    if (end == start || (is_braced && !rest.substr(end).starts_with('}'))) {
      result += rest[0];
      rest.remove_prefix(rest.starts_with("$$") ? 2 : 1);
    } else {
      result += matches.group(match, std::string(rest.substr(start, end - start)));
      rest.remove_prefix(end + (is_braced ? 1 : 0));
    }
  }
}

Value replace_matches(Call& c, bool is_literal) {
  const Matches matches(c);
  const std::string replacement = c.text(2);
  if (matches.found.size() * replacement.size() > 16 * max_output_bytes) {
    return c.fail("the result is too large");
  }
  std::string result;
  std::size_t done = 0;
  for (const Groups& match : matches.found) {
    result.append(matches.text, done, matches.start_of(match) - done);
    if (is_literal) {
      result += replacement;
    } else {
      expand_into(result, replacement, matches, match);
    }
    done = matches.end_of(match);
  }
  return result.append(matches.text, done);
}

Value has_match(Call& c) {
  const bool found = !Matches(c, 1).found.empty();
  if (!c.is_strict) {
    c.first_error.clear();
  }
  return found;
}

Value find_first(Call& c) {
  const Matches matches(c, 1);
  return matches.found.empty() ? "" : matches.found[0][0];
}

Value find_all(Call& c) {
  const Matches matches(c, c.integer(2));
  Items texts;
  for (const Groups& match : matches.found) {
    texts.emplace_back(match[0]);
  }
  return texts.empty() ? Value(List()) : Value(std::move(texts));
}

Value split_at_matches(Call& c) {
  const std::int64_t most = c.integer(2);
  const Matches matches(c);
  Items parts;
  std::size_t done = 0;
  bool has_rest = !matches.text.empty() || !c.text(0).empty();
  for (const Groups& match : matches.found) {
    if (matches.text.empty() || (most > 0 && std::ssize(parts) == most - 1)) {
      break;
    }
    if (matches.end_of(match) > 0) {
      parts.emplace_back(matches.text.substr(done, matches.start_of(match) - done));
    }
    done = matches.end_of(match);
    has_rest = matches.start_of(match) != matches.text.size();
  }
  if (has_rest) {
    parts.emplace_back(matches.text.substr(done));
  }
  return most == 0 ? Value(List()) : Value(std::move(parts));
}

// RE2's own would also escape every other mark.
Value quote_pattern(Call& c) {
  std::string result;
  for (const char byte : c.text(0)) {
    result.append(std::string_view(R"(\.+*?()|[]{}^$)").contains(byte) ? "\\" : "").push_back(byte);
  }
  return result;
}

constexpr auto of_patterns = std::to_array<Function>({
    {"regexMatch", 2, 2, has_match},
    {"regexFind", 2, 2, find_first},
    {"regexFindAll", 3, 3, find_all},
    {"regexReplaceAll", 3, 3, [](Call& c) { return replace_matches(c, false); }},
    {"regexReplaceAllLiteral", 3, 3, [](Call& c) { return replace_matches(c, true); }},
    {"regexSplit", 3, 3, split_at_matches},
    {"regexQuoteMeta", 1, 1, quote_pattern},
});

}  // namespace

std::span<const Function> pattern_functions() { return of_patterns; }

}  // namespace lifeboat::templates

#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.hpp"
#include "core/base/text.hpp"
#include "core/model/policy.hpp"
#include "core/model/share.hpp"
#include "net/url.hpp"
#include "runtime/log.hpp"

// How the text of an option becomes a value of each type. An error says what was expected.
namespace lifeboat::app {

inline std::unexpected<Error> expected_instead(std::string_view what, std::string_view text) {
  return fail("\"{}\" is not {}", excerpt(text, 60), what);
}

inline Result<> parse_into(std::string& value, std::string_view text) {
  value = text;
  return {};
}

inline Result<> parse_into(bool& value, std::string_view text) {
  const std::string word = to_lower(text);
  value = word == "true" || word == "t" || word == "1";
  return value || word == "false" || word == "f" || word == "0" ? Result<>() : expected_instead("true or false", text);
}

inline Result<> parse_into(Duration& value, std::string_view text) {
  const auto parsed = parse_duration(text);
  value = parsed.value_or(0s);
  return parsed ? Result<>() : expected_instead("a duration such as 90s, 15m or 1h30m", text);
}

// Empty, or "none", for none.
inline Result<> parse_into(std::optional<Duration>& value, std::string_view text) {
  value.reset();
  return text.empty() || text == "none" ? Result<>() : parse_into(value.emplace(), text);
}

inline Result<> parse_into(Seconds& value, std::string_view text) {
  const auto number = parse_integer(text);
  const auto duration = parse_duration(text);
  value = number ? Seconds{*number} : std::chrono::ceil<Seconds>(duration.value_or(-1s));
  return value >= 0s && value <= longest_duration ? Result<>() : expected_instead("a number of seconds", text);
}

// A negative number means none.
inline Result<> parse_into(std::optional<Seconds>& value, std::string_view text) {
  value.reset();
  return parse_integer(text).value_or(0) < 0 ? Result<>() : parse_into(value.emplace(), text);
}

inline Result<> parse_into(std::uint16_t& port, std::string_view text) {
  const auto number = parse_integer(text).value_or(0);
  port = static_cast<std::uint16_t>(number);
  return number >= 1 && number <= 65535 ? Result<>() : expected_instead("a port from 1 to 65535", text);
}

inline Result<> parse_into(std::size_t& count, std::string_view text) {
  const auto number = parse_integer(text).value_or(-1);
  count = static_cast<std::size_t>(number);
  return number >= 0 && number <= 1'000'000 ? Result<>() : expected_instead("a count", text);
}

// "key=value,other=value".
inline Result<> parse_into(std::map<std::string, std::string, std::less<>>& value, std::string_view text) {
  for (const std::string_view entry : split(text, ',')) {
    const auto equals = entry.find('=');
    if (equals == 0 || equals == std::string_view::npos) {
      return expected_instead("KEY=VALUE", entry);
    }
    value[std::string(trim(entry.substr(0, equals)))] = excerpt(trim(entry.substr(equals + 1)), 1024);
  }
  return {};
}

inline Result<> parse_into(Share& value, std::string_view text) {
  const auto share = Share::parse(text);
  value = share.value_or(Share{});
  return share && share->amount > 0
             ? Result<>()
             : fail("\"{}\" is not a count or a percentage above 0, such as 3 or 10%", excerpt(text, 60));
}

inline Result<> parse_into(Level& value, std::string_view text) {
  constexpr std::array<std::string_view, 4> names = {"debug", "info", "warn", "error"};
  const auto* found = std::ranges::find(names, to_lower(text));
  if (found == names.end()) {
    return expected_instead("debug, info, warn or error", text);
  }
  value = static_cast<Level>(found - names.begin());
  return {};
}

inline Result<> parse_into(AtDeadline& value, std::string_view text) {
  value = text == "wait" ? AtDeadline::Wait : AtDeadline::Delete;
  return text == "wait" || text == "delete" ? Result<>() : expected_instead("delete or wait", text);
}

inline Result<> parse_into(net::Url& value, std::string_view text) {
  const auto url = net::parse_url(text);
  RETURN_IF_ERROR(url);
  value = *url;
  return {};
}

inline Result<> parse_into(std::optional<net::Url>& value, std::string_view text) {
  value.reset();
  return text.empty() ? Result<>() : parse_into(value.emplace(), text);
}

// "a,b".
inline Result<> parse_into(std::vector<std::string>& value, std::string_view text) {
  const auto parts = split(text, ',');
  value.assign(parts.begin(), parts.end());
  return {};
}

// "code=1h,other=never".
inline Result<> parse_into(std::map<std::string, std::optional<Duration>, std::less<>>& value, std::string_view text) {
  value.clear();
  for (const std::string_view entry : split(text, ',')) {
    const auto parts = split(entry, '=');
    const auto duration = parts.size() == 2 ? parse_duration(parts[1]) : std::nullopt;
    if (parts.size() != 2 || (!duration && parts[1] != "never")) {
      return expected_instead("CODE=DURATION or CODE=never", entry);
    }
    value[std::string(parts[0])] = duration;
  }
  return {};
}

}  // namespace lifeboat::app

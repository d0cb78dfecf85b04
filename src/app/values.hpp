#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.hpp"
#include "core/model/policy.hpp"
#include "core/model/share.hpp"
#include "net/url.hpp"
#include "runtime/log.hpp"

// How the text of an option becomes a value of each type. An error says what was expected.
namespace lifeboat::app {

Result<> parse_into(std::string& value, std::string_view text);
Result<> parse_into(bool& value, std::string_view text);
Result<> parse_into(Duration& value, std::string_view text);
// Empty, or "none", for none.
Result<> parse_into(std::optional<Duration>& value, std::string_view text);
Result<> parse_into(Seconds& value, std::string_view text);
// A negative number means none.
Result<> parse_into(std::optional<Seconds>& value, std::string_view text);
Result<> parse_into(std::uint16_t& port, std::string_view text);
Result<> parse_into(std::size_t& count, std::string_view text);
// "key=value,other=value".
Result<> parse_into(std::map<std::string, std::string, std::less<>>& value, std::string_view text);
Result<> parse_into(Level& value, std::string_view text);
Result<> parse_into(Share& value, std::string_view text);  // Above 0.
Result<> parse_into(AtDeadline& value, std::string_view text);
Result<> parse_into(net::Url& value, std::string_view text);
Result<> parse_into(std::optional<net::Url>& value, std::string_view text);
// "a,b".
Result<> parse_into(std::vector<std::string>& value, std::string_view text);
// "code=1h,other=never".
Result<> parse_into(std::map<std::string, std::optional<Duration>, std::less<>>& value, std::string_view text);

}  // namespace lifeboat::app

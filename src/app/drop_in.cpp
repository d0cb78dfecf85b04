#include "app/drop_in.hpp"

#include <charconv>
#include <utility>
#include <vector>

#include "core/base/text.hpp"

namespace lifeboat::app {
namespace {

using Defaults = std::vector<std::pair<std::string_view, std::string_view>>;

Defaults defaults_of_nth(bool queue_mode) {
  // Its queue mode drains for everything, and neither mode waits for a date or a turn, or passes a budget.
  return {{"enable-asg-lifecycle-draining", queue_mode ? "true" : "false"},
          {"enable-rebalance-draining", queue_mode ? "true" : "false"},
          {"emit-kubernetes-events", "false"},
          {"maintenance-lead-time", "36500d"},
          {"max-concurrent-drains", "100%"},
          {"at-deadline", "wait"},
          {"delete-sqs-msg-if-node-not-found", "false"},
          {"sqs-msg-visibility-timeout-sec", "20"}};
}

// Go reads 0x1F and 017 in a flag as 31 and 15.
std::string in_decimal(std::string_view text) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  const std::string_view digits = text.substr(is_hex ? 2 : 0);
  int number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number, is_hex ? 16 : 8);
  return text.starts_with('0') && error == std::errc() && end == digits.end() ? std::to_string(number)
                                                                              : std::string(text);
}

std::optional<std::string> as_nth_reads(const Option& option, std::string_view text, bool is_flag) {
  if (option.name == "taint-effect" && text != "PreferNoSchedule" && text != "NoExecute") {
    return "NoSchedule";
  }
  const bool is_number = option.value_name == "SECONDS" || option.value_name == "PORT" || option.value_name == "COUNT";
  return is_flag && is_number ? std::optional(in_decimal(text)) : std::nullopt;
}

}  // namespace

std::expected<Settings, BadArguments> parse_drop_in_settings(std::span<const std::string> arguments,
                                                             const Environment& environment) {
  auto settings = parse_settings(arguments, environment, for_daemons, {.reread = as_nth_reads});
  if (!settings) {
    return settings;
  }
  const Defaults defaults = defaults_of_nth(settings->nth.queue_mode);
  settings = parse_settings(arguments, environment, for_daemons,
                            {.defaults = {defaults.begin(), defaults.end()}, .reread = as_nth_reads});
  if (settings && settings->nth.queue_mode && settings->queue.url.empty()) {
    return std::unexpected(BadArguments{.message = "ENABLE_SQS_TERMINATION_DRAINING needs QUEUE_URL (--queue-url)"});
  }
  if (settings) {
    settings->policy.speaks_as_nth = true;
  }
  return settings;
}

}  // namespace lifeboat::app

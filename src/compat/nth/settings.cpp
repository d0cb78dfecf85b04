#include "compat/nth/settings.hpp"

#include <charconv>

namespace lifeboat::nth {
namespace {

// Go reads 0x1F and 017 in a flag as 31 and 15.
std::string in_decimal(std::string_view text) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  const std::string_view digits = text.substr(is_hex ? 2 : 0);
  int number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number, is_hex ? 16 : 8);
  return text.starts_with('0') && error == std::errc() && end == digits.end() ? std::to_string(number)
                                                                              : std::string(text);
}

}  // namespace

Defaults defaults_of(bool queue_mode) {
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

std::optional<std::string> reread(std::string_view option, std::string_view value_name, std::string_view text,
                                  bool is_flag) {
  if (option == "taint-effect" && text != "PreferNoSchedule" && text != "NoExecute") {
    return "NoSchedule";
  }
  const bool is_number = value_name == "SECONDS" || value_name == "PORT" || value_name == "COUNT";
  return is_flag && is_number ? std::optional(in_decimal(text)) : std::nullopt;
}

}  // namespace lifeboat::nth

#include "compat/nth/settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "core/base/text.hpp"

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

Defaults defaults() {
  // It waits for no date or turn, and passes no budget.
  return {{"enable-asg-lifecycle-draining", "false"},
          {"emit-kubernetes-events", "false"},
          {"maintenance-lead-time", "36500d"},
          {"max-concurrent-drains", "100%"},
          {"at-deadline", "wait"},
          {"webhook-template", default_template},
          {"delete-sqs-msg-if-node-not-found", "false"},
          {"sqs-msg-visibility-timeout-sec", "20"}};
}

std::optional<std::string> reread(std::string_view option, std::string_view value_name, std::string_view text,
                                  bool is_flag) {
  if (option == "taint-effect" && text != "PreferNoSchedule" && text != "NoExecute") {
    return "NoSchedule";
  }
  if (option == "node-name") {
    return to_lower(text);
  }
  if (option == "aws-endpoint" && !text.contains("://")) {
    return text.empty() ? "" : fmt::format("https://{}", text);
  }
  const bool is_number = value_name == "SECONDS" || value_name == "PORT" || value_name == "COUNT";
  return is_flag && is_number ? std::optional(in_decimal(text)) : std::nullopt;
}

bool starts_with_bad(std::string_view option, std::string_view text) {
  const auto is_among = [option](std::string_view names) { return std::ranges::count(split(names, ' '), option) > 0; };
  if (is_among("metadata-tries node-termination-grace-period pod-termination-grace-period workers kube-api-qps "
               "kube-api-burst complete-lifecycle-action-delay-seconds log-format-version prometheus-server-port "
               "probes-server-port")) {
    return parse_integer(text).has_value();
  }
  return !is_among(
      "ignore-daemon-sets delete-local-data enable-spot-interruption-draining enable-scheduled-event-draining "
      "check-tag-before-draining dry-run cordon-only taint-node enable-out-of-service-taint "
      "exclude-from-load-balancers "
      "enable-asg-lifecycle-draining enable-rebalance-monitoring enable-rebalance-draining "
      "enable-sqs-termination-draining use-provider-id delete-sqs-msg-if-node-not-found use-apiserver-cache "
      "json-logging "
      "emit-kubernetes-events enable-prometheus-server enable-probes-server heartbeat-interval heartbeat-until "
      "sqs-msg-visibility-timeout-sec log-level node-name");
}

}  // namespace lifeboat::nth

#include "app/arguments.hpp"
#include "compat/nth/marks.hpp"

namespace lifeboat::app {
namespace {

std::optional<std::string> as_nth_reads(const Option& option, std::string_view text, bool is_flag) {
  return nth::reread(option.name, option.value_name, text, is_flag);
}

bool nth_tolerates(const Option& option, std::string_view text) { return nth::starts_with_bad(option.name, text); }

}  // namespace

std::expected<Settings, BadArguments> parse_drop_in_settings(std::span<const std::string> arguments,
                                                             const Environment& environment) {
  const nth::Defaults defaults = nth::defaults();
  auto settings = parse_settings(arguments, environment, for_daemons,
                                 {.defaults = {defaults.begin(), defaults.end()},
                                  .reread = as_nth_reads,
                                  .tolerates = nth_tolerates,
                                  .stops_at_first_word = true});
  if (settings && settings->node_name.empty()) {
    return parse_settings(arguments, environment, for_daemons);  // It is a person, who has left the command out.
  }
  if (settings && settings->nth.queue_mode && settings->queue.url.empty()) {
    return std::unexpected(
        BadArguments{.message = "ENABLE_SQS_TERMINATION_DRAINING needs a valid QUEUE_URL (--queue-url)"});
  }
  if (settings) {
    settings->nth.stands_in = true;
    settings->policy.mark_style = nth::mark_style();
    settings->nth.idle_poll_interval = 5min;
    settings->policy.rules.protects_workloads = false;
    if (EvacuatorPolicy& policy = settings->policy; settings->nth.queue_mode) {
      // There these switches are only for the metadata service, and older charts turn them off.
      policy.drain_on_spot = policy.drain_on_maintenance = policy.drain_on_lifecycle = policy.drain_on_rebalance = true;
      policy.posts_at_most_once = true;
    }
    // NTH's role has no Leases, and it ran without an election. Nor has it ever had hooks, finalizers or repairs.
    settings->election_is_optional = true;
    settings->owns_unnamed = false;
  }
  return settings;
}

}  // namespace lifeboat::app

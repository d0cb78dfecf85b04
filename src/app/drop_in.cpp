#include "app/drop_in.hpp"

#include <utility>
#include <vector>

#include "compat/nth/marks.hpp"
#include "core/base/text.hpp"

namespace lifeboat::app {
namespace {

std::optional<std::string> as_nth_reads(const Option& option, std::string_view text, bool is_flag) {
  return nth::reread(option.name, option.value_name, text, is_flag);
}

}  // namespace

std::expected<Settings, BadArguments> parse_drop_in_settings(std::span<const std::string> arguments,
                                                             const Environment& environment) {
  auto settings = parse_settings(arguments, environment, for_daemons, {.reread = as_nth_reads});
  if (!settings) {
    return settings;
  }
  const nth::Defaults defaults = nth::defaults_of(settings->nth.queue_mode);
  settings = parse_settings(arguments, environment, for_daemons,
                            {.defaults = {defaults.begin(), defaults.end()}, .reread = as_nth_reads});
  if (settings && settings->nth.queue_mode && settings->queue.url.empty()) {
    return std::unexpected(BadArguments{.message = "ENABLE_SQS_TERMINATION_DRAINING needs QUEUE_URL (--queue-url)"});
  }
  if (settings) {
    settings->nth.stands_in = true;
    settings->policy.mark_style = nth::mark_style();
    // NTH's role has no Leases, and it ran without an election. Nor has it ever had hooks, finalizers or repairs.
    settings->election_is_optional = true;
    settings->owns_unnamed = false;
  }
  return settings;
}

}  // namespace lifeboat::app

#include "cli/commands.hpp"

#include <algorithm>
#include <array>

#include "cli/cleanup.hpp"
#include "cli/daemons.hpp"
#include "cli/process.hpp"
#include "console/context.hpp"
#include "report/log_lines.hpp"

namespace lifeboat::cli {
namespace {

Result<ExitCode> run_cleanup(const Settings& settings, const Environment& environment) {
  Process process(settings, environment);
  if (!process.client) {
    return std::unexpected(process.client.error());
  }
  const Log log = report::console_log(process.loop, settings.log_level, settings.json_logging);
  return process.run(clean_up(**process.client, settings, log));
}

// The commands say for themselves what is going on, so of the engine's log a person sees only the trouble.
Log log_for_a_person(console::Terminal& terminal, Level threshold) {
  return Log([&terminal, threshold](Level level, std::string_view message, const Fields& fields) {
    const bool is_shown_anyway = std::ranges::count(fields, "DrainBlocked", &Field::value) > 0;
    if (threshold != Level::Debug && (level < std::max(threshold, Level::Warning) || is_shown_anyway)) {
      return;
    }
    std::string text = fmt::format("{}{}", level >= Level::Warning ? "Warning: " : "", message);
    for (const Field& field : fields) {
      if (field.key != "reason") {
        text += field.key == "error" ? ": " + field.value : fmt::format(" ({} {})", field.key, field.value);
      }
    }
    terminal.complain(
        {console::prose(text, 0, level >= Level::Warning ? console::Style::Yellow : console::Style::Dim)});
  });
}

// For a POSIX shell.
std::string flag_if_given(std::string_view name, const std::string& value) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:@";
  std::string quoted;
  for (const char c : value) {
    quoted += c == '\'' ? R"('\'')" : std::string(1, c);
  }
  const bool is_plain = value.find_first_not_of(plain) == std::string::npos;
  return value.empty() ? "" : fmt::format(" --{0}={1}{2}{1}", name, is_plain ? "" : "'", quoted);
}

template <console::Outcome (*Act)(console::Context&)>
Result<ExitCode> run_by_hand(const Settings& settings, const Environment& environment) {
  Process process(settings, environment);
  if (!process.client) {
    return std::unexpected(process.client.error());
  }
  console::Terminal terminal(environment);
  console::Context context{.client = **process.client,
                           .terminal = terminal,
                           .log = log_for_a_person(terminal, settings.log_level),
                           .settings = settings.console,
                           .policy = settings.policy,
                           .pacing = settings.pacing,
                           .dry_run = settings.dry_run,
                           .user = environment.get("USER"),
                           .cluster_flags = flag_if_given("kubeconfig", settings.kubernetes.kubeconfig) +
                                            flag_if_given("context", settings.kubernetes.context)};
  auto outcome = process.run(Act(context));
  if (outcome != ExitCode::Success && !context.parting_words.empty()) {
    terminal.complain(context.parting_words);
  }
  return outcome;
}

constexpr auto all_commands = std::to_array<Command>({
    {"plan", for_plan, "[NODE... | -l SELECTOR] [FLAG...]",
     "Say what a notice would do to a node's pods, and change nothing", run_by_hand<console::plan>,
     "It gives the order and the timing, and each pod that would be hurt, with the fix. With no node, it audits every "
     "spot node.",
     "What if node-1 got its spot notice now?\nnode-1\n"
     "The same with GCP's notice\nnode-1 --notice 30s\n"
     "In CI: exit with 3 if a workload on any spot node would be hurt\n--fail-on-risk"},
    {"drain", for_drain, "NODE... | -l SELECTOR [FLAG...]", "Get the pods off nodes, and follow it to the end",
     run_by_hand<console::drain>,
     "It stores a Manual notice, and leaves the work to the controller if one is running. The nodes stay cordoned "
     "until "
     "they are restored.",
     "Wait for disruption budgets for as long as it takes\nnode-1\n"
     "Have the pods gone in five minutes, past their budgets if need be\nnode-1 --deadline 5m\n"
     "A pool, two nodes at a time, with no lone replica down\n-l pool=old --max-concurrent-drains 2 --replace-first"},
    {"restore", for_restore, "NODE... | -l SELECTOR [FLAG...]", "Withdraw a drain, and undo Lifeboat's own marks",
     run_by_hand<console::restore>, "Someone else's cordon stays, and so does one that another notice calls for.",
     "Let node-1 take pods again\nnode-1"},
    {"status", for_status, "[NODE... | -l SELECTOR] [FLAG...]",
     "Show the nodes that have a notice, and the repairs held back", run_by_hand<console::status>, "",
     "Keep watching\n-w\nFor a script\n-o json"},
    {"agent", for_agent, "--node-name NAME [FLAG...]", "Watch a node's metadata service, and evacuate it on a notice",
     run_agent, "", "Only log what would be done\n--node-name node-1 --dry-run"},
    {"controller", for_controller, "[FLAG...]", "Evacuate every node that has a notice", run_controller,
     "By flag it also reads the queue, drains deleted Machines, repairs nodes and deploys agents.",
     "Repair nodes too\n--enable-node-repair"},
    {"cleanup", for_cleanup, "[FLAG...]", "Remove Lifeboat's hooks and finalizers, before uninstalling", run_cleanup,
     "It also gives back each pod that was detached from its ReplicaSet.", "See what there is to remove\n--dry-run"},
});

}  // namespace

std::span<const Command> commands() { return all_commands; }

const Command* find_command(std::string_view name) {
  const auto* found = std::ranges::find(all_commands, name, &Command::name);
  return found == all_commands.end() ? nullptr : found;
}

}  // namespace lifeboat::cli

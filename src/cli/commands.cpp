#include "cli/commands.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "app/process.hpp"
#include "app/wiring.hpp"
#include "cli/cleanup/cleanup.hpp"
#include "cli/context.hpp"
#include "cli/signal_reboot/signal_reboot.hpp"
#include "report/console.hpp"
#include "runtime/supervise.hpp"

namespace lifeboat::cli {
namespace {

// A variable that happens to be set in a person's shell, such as DRY_RUN, must not change a command unseen.
std::string variables_taken_by(const app::Settings& settings) {
  return "Taken from the environment: " + join(settings.variables_taken, ", ");
}

// An exec plugin may have a person log in.
app::Settings attended(app::Settings settings) {
  settings.kubernetes.attendance =
      ::isatty(STDIN_FILENO) == 1 ? net::Attendance::AtTerminal : net::Attendance::Watching;
  return settings;
}

Outcome cleanup(Context& context) {
  const app::Settings& settings = context.all_settings;
  const auto management =
      app::connect_to_management(context.client.loop(), context.network, settings, context.environment);
  CO_RETURN_IF_ERROR(management);
  co_return co_await clean_up(context.client, *management ? **management : context.client, settings.scope,
                              settings.command.uninstalled, context.effects, context.log);
}

Result<ExitCode> run_signal_reboot(const app::Settings& settings, const Environment& environment) {
  const auto outcome = reboot_if_on(settings.command.boot_id, host_init());
  RETURN_IF_ERROR(outcome);
  Terminal(environment).print({prose(*outcome)});
  return ExitCode::Success;
}

std::string_view needs_nodes(const app::CommandSettings& settings) {
  return settings.nodes.empty() && settings.selector.empty() ? "name a node, or choose some with -l" : "";
}

std::string_view needs_one_node(const app::CommandSettings& settings) {
  return settings.nodes.size() == 1 ? "" : "name one node";
}

std::string_view needs_reason(const app::CommandSettings& settings) {
  if (settings.pause_length == 0s) {
    return "--for must be more than 0s";
  }
  return trim(settings.reason).empty() ? "say why, with --reason" : "";
}

std::string_view needs_names_or_all(const app::CommandSettings& settings) {
  return settings.lifts_all && !settings.pauses.empty() ? "give names or --all, and not both" : "";
}

std::string_view needs_boot_id(const app::CommandSettings& settings) {
  return trim(settings.boot_id).empty() ? "say which boot is to end, with --boot-id" : "";
}

// The commands say for themselves what is going on, so of the engine's log a person sees only the warnings.
Log log_for_a_person(Terminal& terminal, Level threshold) {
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
    terminal.complain({prose(text, 0, level >= Level::Warning ? Style::Yellow : Style::Dim)});
  });
}

// A command that runs as a Job `Logs` as the daemons do.
template <Outcome (*Act)(Context&), bool Logs = false>
Result<ExitCode> run_command(const app::Settings& settings, const Environment& environment) {
  app::Process process(attended(settings), environment);
  RETURN_IF_ERROR(process.client);
  Terminal terminal(environment);
  report::Console console(process.loop, settings.log_level, settings.json_logging);
  const Log log = Logs ? console.log() : log_for_a_person(terminal, settings.log_level);
  if (!settings.variables_taken.empty()) {
    Logs ? log.info(variables_taken_by(settings))
         : terminal.complain({prose(variables_taken_by(settings), 0, Style::Yellow)});
  }
  report_task_failures(process.loop, log, (*process.client)->metrics());
  engine::Effects effects(**process.client, log, settings.dry_run);
  Context context{.client = **process.client,
                  .terminal = terminal,
                  .log = log,
                  .settings = settings.command,
                  .all_settings = settings,
                  .environment = environment,
                  .network = process.network,
                  .policy = settings.policy,
                  .limits = settings.limits,
                  .effects = effects,
                  .user = environment.get("USER")};
  auto outcome = process.run(Act(context));
  if (outcome != ExitCode::Success && context.shut_down) {
    process.loop.run(context.shut_down());
  }
  if (outcome != ExitCode::Success && !context.exit_message.empty()) {
    terminal.complain(context.exit_message);
  }
  return outcome;
}

constexpr auto all_commands = std::to_array<Command>({
    {"plan", app::for_plan, "[NODE... | -l SELECTOR] [KIND/NAME...] [FLAG...]",
     "Say what a notice would do to a node's pods, and change nothing", run_command<plan>,
     "It gives the order, the timing, where each pod would land, and each that would be hurt, with the fix. Several "
     "nodes are taken together, as drain would. With no node, it audits every spot node, each alone. With -n or a "
     "workload and no node, it takes each node of those pods alone, "
     "and needs only the right to view that namespace.",
     "What if node-1 got its spot notice now?\nnode-1\n"
     "The same with GCP's notice\nnode-1 --notice 30s\n"
     "Is there room to drain a whole pool?\n-l pool=old --notice none\n"
     "Would my Deployment survive the drain of each of its nodes?\ndeployment/cart -n shop\n"
     "In CI: exit with 3 if a workload on any spot node would be hurt\n--fail-on-risk"},
    {"drain", app::for_drain, "NODE... | -l SELECTOR [FLAG...]", "Get the pods off nodes, and follow it to the end",
     run_command<drain>,
     "It stores a Manual notice, and leaves the work to the controller if one is running. Of several nodes, each "
     "waits until the last one's workloads are Ready again. The nodes stay cordoned until they are restored.",
     "Wait for disruption budgets for as long as it takes\nnode-1\n"
     "Have the pods gone in five minutes, past their budgets if need be\nnode-1 --deadline 5m\n"
     "Have the controller retire a pool, and exit\n-l pool=old --detach --reason 'CHG-4711'\n"
     "A pool, two nodes at a time\n-l pool=old --max-concurrent-drains 2",
     needs_nodes},
    {"reboot", app::for_reboot, "NODE... | -l SELECTOR [FLAG...]", "Drain and reboot nodes, a few at a time",
     run_command<reboot>,
     "It makes a Maintenance, which takes a controller with --enable-maintenance, and follows it. Each node waits "
     "until "
     "the last one's workloads are Ready again, and the first failure halts the run.",
     "See the order, and how low each workload would go\n-l pool=metal --dry-run\n"
     "A pool, two nodes at a time\n-l pool=metal --max-unavailable 2",
     needs_nodes},
    {"restore", app::for_restore, "NODE... | -l SELECTOR [FLAG...]",
     "Withdraw a drain, repair or maintenance, and undo its marks", run_command<restore>,
     "Someone else's cordon stays, and so does one that another notice calls for. A Maintenance counts the node as "
     "skipped, even if its Node is gone.",
     "Let node-1 take pods again\nnode-1", needs_nodes},
    {"retry", app::for_retry, "NODE... | -l SELECTOR [FLAG...]", "Run a failed or skipped node's steps again",
     run_command<retry>,
     "It is for a node that a Maintenance has failed on or skipped, or whose repair is out of steps. The node waits "
     "for its turn like any other.",
     "After fixing the step\nnode-1 --reason 'the mirror is back'", needs_nodes},
    {"fence", app::for_fence, "NODE [FLAG...]", "State that a dead node's machine is off, so that its pods can move",
     run_command<fence>,
     "It adds the out-of-service taint until the node is Ready on a new boot. Make sure first that the machine is off: "
     "if it is only cut off, its pods will run twice. It refuses a node that is Ready.",
     "After pulling the plug\nnode-1 --reason 'powered off at the rack'", needs_one_node},
    {"pause", app::for_pause, "--reason TEXT [--for DURATION] [-l SELECTOR]",
     "Stop every drain and repair that can wait", run_command<pause>,
     "Nothing more is admitted, no step starts, and drains that no cloud has set a deadline for stand still.",
     "In an incident\n--reason 'incident 4711'\nOne pool, for two hours\n--reason migration --for 2h -l pool=db",
     needs_reason},
    {"resume", app::for_resume, "[NAME... | --all] [FLAG...]", "Lift your own pauses, or those that you name",
     run_command<resume>, "Each drain goes on with the time that it had left.",
     "See what would be lifted\n--dry-run\nLift someone else's\npause-1a2b3c4d", needs_names_or_all},
    {"status", app::for_status, "[NODE... | -l SELECTOR] [FLAG...]",
     "Show pauses, Maintenances, notices and repairs held back", run_command<status>, "",
     "Keep watching\n-w\nFor a script\n-o json"},
    {"history", app::for_history, "[NODE...] [--since DURATION] [-n NAMESPACE]",
     "Say what happened to nodes, and whom it hurt", run_command<history>,
     "It reads the Evacuations that the controller keeps: a summary by cause, group and workload, or a node's "
     "timeline.",
     "Last night\n--since 12h\nOne node, which need not exist any more\nnode-1\n"
     "A team's pods, for a script\n-n shop --since 7d -o json"},
    {"check", app::for_check, "[-n NAMESPACE]", "Say whether the install would work on the day", run_command<check>,
     "It looks at the leader, the agents, the permissions, the queue and its hooks, the CRDs and other handlers, and "
     "changes nothing. Each failure comes with its fix. For a controller that is not a pod, run it with that "
     "controller's credentials and flags.",
     "In a script: exit with 3 if anything fails\n-o json"},
    {"agent", app::for_agent, "--node-name NAME [FLAG...]",
     "Watch a node's metadata service, and evacuate it on a notice", app::run_agent, "",
     "Only log what would be done\n--node-name node-1 --dry-run"},
    {"controller", app::for_controller, "[FLAG...]", "Evacuate every node that has a notice", app::run_controller,
     "By flag it also reads the queue, drains deleted Machines, repairs nodes and deploys agents.",
     "Repair nodes too\n--enable-node-repair"},
    {"cleanup", app::for_cleanup, "[FLAG...]", "Remove Lifeboat's hooks and finalizers, before uninstalling",
     run_command<cleanup, true>,
     "It also ends repairs, and gives back each pod that was detached from its ReplicaSet. It refuses while a "
     "controller leads.",
     "See what there is to remove\n--dry-run"},
    {"signal-reboot", app::for_signal_reboot, "--boot-id ID", "Reboot this machine. A step's Job runs it",
     run_signal_reboot,
     "It asks process 1 for an orderly reboot by systemd's signal, and does nothing unless ID is the running boot's.",
     "As the PodTemplate lifeboat-reboot does\n--boot-id \"$BOOT_ID\"", needs_boot_id},
});

}  // namespace

std::span<const Command> commands() { return all_commands; }

const Command* find_command(std::string_view name) { return find_by(all_commands, name, &Command::name); }

}  // namespace lifeboat::cli

#include "cli/commands.hpp"

#include <array>
#include <map>
#include <tuple>

#include "cli/agent.hpp"
#include "cli/cleanup.hpp"
#include "cli/controller.hpp"
#include "net/http_server.hpp"
#include "net/system_network.hpp"
#include "report/log_lines.hpp"
#include "report/probes.hpp"
#include "report/webhooks.hpp"

namespace lifeboat::cli {
namespace {

Result<std::unique_ptr<kube::Client>> connect(Loop& loop, net::Network& network, const Result<kube::Config>& config) {
  return config ? kube::Client::create(loop, network, *config) : std::unexpected(config.error());
}

// What every command that talks to a cluster starts with.
struct Process : Pinned {
  Process(const Settings& settings, const Environment& environment)
      : network(loop, environment),
        client(connect(loop, network, kube::load_config(settings.kubernetes, environment))),
        log(report::console_log(loop, settings.log_level, settings.json_logging)),
        webhooks(report::Webhooks::create(loop, network, log, settings.webhook, facts)) {
    if (const NthSettings& nth = settings.nth; client && nth.requests_per_second + nth.request_burst > 0) {
      (*client)->limit_rate(nth.requests_per_second > 0 ? nth.requests_per_second : 5,
                            nth.request_burst > 0 ? nth.request_burst : 10);
    }
  }

  [[nodiscard]] Result<> outcome() const {
    if (!client || !webhooks) {
      return std::unexpected(client ? webhooks.error() : client.error());
    }
    return {};
  }

  [[nodiscard]] Messenger messenger() const {
    report::Webhooks* sender = webhooks->get();
    if (sender == nullptr) {
      return {};
    }
    return [sender](const Conclusion& conclusion, std::function<void()> done) {
      sender->send(conclusion, std::move(done));
    };
  }

  net::EventLoop loop;
  net::SystemNetwork network;
  Result<std::unique_ptr<kube::Client>> client;
  Log log;
  InstanceFacts facts;
  Result<std::unique_ptr<report::Webhooks>> webhooks;
};

Task<> await_stop(net::EventLoop& loop, Result<>& outcome) { outcome = co_await loop.stop_requested(); }

// Each port that is open serves the probes and the metrics.
Result<> serve_until_stopped(Process& process, const Settings& settings, const Log& log,
                             const std::function<Result<>()>& readiness) {
  net::EventLoop& loop = process.loop;
  std::map<std::uint16_t, net::HttpServer> servers;
  TaskGroup tasks(loop);
  for (const auto& [flag, wanted, port] :
       {std::tuple{"--probes-server-port", settings.probes, settings.probes_port},
        std::tuple{"--prometheus-server-port", settings.metrics, settings.metrics_port}}) {
    if (!wanted || servers.contains(port)) {
      continue;
    }
    auto listening = net::HttpServer::listen(loop, settings.listen_address, port);
    if (!listening) {
      return fail_while(flag, listening.error());
    }
    tasks.spawn(servers.emplace(port, std::move(*listening)).first->second.serve([&](const net::Request& request) {
      return report::answer_probe(request, settings.probes_endpoint, readiness(),
                                  settings.metrics ? &(*process.client)->metrics() : nullptr);
    }));
  }
  Result<> outcome;
  loop.run(await_stop(loop, outcome));
  log.info("Stopping");
  return outcome;
}

Fields starting_fields(const kube::Client& client, const Settings& settings) {
  Fields fields = {{"api_server", client.server()}};
  if (settings.dry_run || settings.report_only) {
    fields.push_back({.key = "mode", .value = settings.dry_run ? "dry-run" : "report-only"});
  }
  return fields;
}

std::optional<Time> boot_time(const std::string& uptime_file, Time now, const Log& log) {
  const auto text = read_file(uptime_file.empty() ? "/proc/uptime" : uptime_file);
  const auto uptime = text ? parse_duration(text->substr(0, text->find_first_of(" \r\n")) + "s") : std::nullopt;
  if (!uptime) {
    log.warn("Cannot read the uptime, so a cordon of aws-node-termination-handler's would stay",
             {{"file", uptime_file}});
  }
  return uptime ? std::optional(now - *uptime) : std::nullopt;
}

Result<> run_agent(const Settings& settings, const Environment& environment) {
  if (settings.node_name.empty()) {
    return fail("the agent needs its node's name: pass --node-name, or set NODE_NAME");
  }
  Process process(settings, environment);
  if (auto started = process.outcome(); !started) {
    return started;
  }
  const auto metadata = process.network.open({.url = settings.aws.metadata_url});
  if (!metadata) {
    return fail_while("--metadata-url", metadata.error());
  }
  const Log log = process.log.with("node_name", settings.node_name);
  log.info("Starting the agent", starting_fields(**process.client, settings));
  Settings own = settings;
  own.policy.booted = boot_time(settings.nth.uptime_file, process.loop.wall_time(), log);
  const Agent agent(**process.client, *metadata, own, log, process.messenger(), process.facts);
  return serve_until_stopped(process, settings, log, [&agent] { return agent.readiness(); });
}

Result<> run_controller(const Settings& settings, const Environment& environment) {
  Process process(settings, environment);
  if (auto started = process.outcome(); !started) {
    return started;
  }
  const auto created =
      Controller::create(**process.client, process.network, settings, environment, process.log, process.messenger());
  if (!created) {
    return std::unexpected(created.error());
  }
  Controller& controller = **created;
  process.log.info("Starting the controller", starting_fields(**process.client, settings));
  Result<> outcome =
      serve_until_stopped(process, settings, process.log, [&controller] { return controller.readiness(); });
  process.loop.run(controller.stop());
  return outcome;
}

Task<> deliver(Task<Result<>> task, std::optional<Result<>>& outcome, Signal& done) {
  const Result<> result = co_await task;
  outcome = outcome.value_or(result);
  done.notify();
}

Task<Result<>> interruption(net::EventLoop& loop) {
  const auto stopped = co_await loop.stop_requested();
  co_return stopped ? fail("interrupted") : stopped;
}

Task<> run_unless_interrupted(net::EventLoop& loop, Task<Result<>> task, std::optional<Result<>>& outcome) {
  Signal done(loop);
  TaskGroup rivals(loop);
  rivals.spawn(deliver(std::move(task), outcome, done));
  rivals.spawn(deliver(interruption(loop), outcome, done));
  co_await done.wait();
}

Result<> run_cleanup(const Settings& settings, const Environment& environment) {
  Process process(settings, environment);
  if (auto started = process.outcome(); !started) {
    return started;
  }
  std::optional<Result<>> outcome;
  process.loop.run(run_unless_interrupted(process.loop, clean_up(**process.client, settings, process.log), outcome));
  return *outcome;
}

constexpr auto all_commands = std::to_array<Command>({
    {"agent", for_agent, "--node-name NAME [FLAG...]",
     "Read this node's metadata service, and evacuate the node on a notice", run_agent},
    {"controller", for_controller, "[FLAG...]",
     "Evacuate every node that has a notice. By flag: the queue, Machines, repair, agents", run_controller},
    {"cleanup", for_cleanup, "[FLAG...]", "Remove Lifeboat's hooks from all Machines, and its finalizer from all Nodes",
     run_cleanup},
});

}  // namespace

std::span<const Command> commands() { return all_commands; }

}  // namespace lifeboat::cli

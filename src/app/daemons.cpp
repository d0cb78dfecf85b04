
#include <algorithm>
#include <map>
#include <tuple>

#include "app/agent.hpp"
#include "app/controller.hpp"
#include "app/guard_server.hpp"
#include "app/process.hpp"
#include "compat/nth/marks.hpp"
#include "compat/nth/webhook_body.hpp"
#include "net/http_server.hpp"
#include "net/socket.hpp"
#include "report/console.hpp"
#include "report/webhooks.hpp"
#include "runtime/supervise.hpp"

namespace lifeboat::app {
namespace {

// In NTH's place, nothing that NTH would start with may keep a node from being drained.
void warn_of_ignored(const Log& log, const std::string& why) {
  log.warn("Going on without a setting that cannot be used", {{"error", why}});
}

struct Daemon : Process {
  Daemon(const Settings& settings, const Environment& environment)
      : Process(settings, environment),
        console(loop, settings.log_level, settings.json_logging),
        log(console.log()),
        webhooks(make_webhooks(settings, environment)) {
    if (client) {
      report_task_failures(loop, log, (*client)->metrics());
    }
    std::ranges::for_each(settings.ignored, [this](const std::string& why) { warn_of_ignored(log, why); });
    if (!webhooks && settings.nth.stands_in) {
      warn_of_ignored(log, webhooks.error().message);
      webhooks = nullptr;
    }
  }

  // Null if there is no URL.
  Result<std::unique_ptr<report::Webhooks>> make_webhooks(const Settings& settings, const Environment& environment) {
    if (!settings.webhook.url) {
      return nullptr;
    }
    nth::WebhookBodies bodies(loop, log, settings.webhook, {facts, environment, settings.nth.stands_in});
    if (const auto tried = bodies.try_out(); !tried && settings.nth.stands_in) {
      log.warn("The webhook template fails on an example. Where it fails, the default one is used",
               {{"error", tried.error().message}});
    } else if (!tried) {
      return std::unexpected(tried.error());
    }
    return report::Webhooks::create(loop, network, log, settings.webhook, std::move(bodies));
  }

  [[nodiscard]] WebhookSender webhook_sender() const {
    report::Webhooks* sender = webhooks->get();
    if (sender == nullptr) {
      return {};
    }
    return [sender](const DrainResult& result, std::function<void()> done) { sender->send(result, std::move(done)); };
  }

  report::Console console;
  Log log;
  InstanceFacts facts;
  Result<std::unique_ptr<report::Webhooks>> webhooks;
};

Task<> await_stop(net::EventLoop& loop, Result<>& outcome) { outcome = co_await loop.stop_requested(); }

Task<net::Response> ready(net::Response response) { co_return response; }

// Each port that is open serves the probes and the metrics.
Result<ExitCode> serve_until_stopped(Process& process, const Settings& settings, const Log& log,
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
    if (!listening && !settings.nth.stands_in) {
      return fail_while(flag, listening.error());
    }
    if (!listening) {
      warn_of_ignored(log, fail_while(flag, listening.error()).error().message);
      continue;
    }
    const auto answer = [&](const net::Request& request) {
      return ready(report::answer_probe(request, settings.probes_endpoint, readiness(),
                                        settings.metrics ? &(*process.client)->metrics() : nullptr));
    };
    tasks.spawn(servers.emplace(port, std::move(*listening)).first->second.serve({.handler = answer}));
  }
  Result<> outcome;
  loop.run(await_stop(loop, outcome));
  log.info("Stopping");
  return outcome ? Result<ExitCode>(ExitCode::Success) : std::unexpected(outcome.error());
}

Fields starting_fields(const kube::Client& client, const Settings& settings) {
  Fields fields = {{"api_server", client.server()}};
  if (settings.dry_run || settings.report_only) {
    fields.push_back({.key = "mode", .value = settings.dry_run ? "dry-run" : "report-only"});
  }
  return fields;
}

}  // namespace

Result<ExitCode> run_agent(const Settings& settings, const Environment& environment) {
  if (settings.node_name.empty()) {
    return fail("the agent needs its node's name: pass --node-name, or set NODE_NAME");
  }
  Daemon process(settings, environment);
  RETURN_IF_ERROR(process.client);
  RETURN_IF_ERROR(process.webhooks);
  const auto metadata = process.network.open({.url = settings.aws.metadata_url});
  RETURN_IF_ERROR_WHILE("--metadata-url", metadata);
  const Log log = process.log.with("node_name", settings.node_name);
  // Spot notices matter more, so a kernel without seccomp does not stop the agent.
  if (const auto confined = settings.reboot_sentinel.empty() ? Result<>() : net::renounce_unix_sockets(); !confined) {
    log.warn("Cannot give up the sockets beside the reboot sentinel", {{"error", confined.error().message}});
  }
  log.info("Starting the agent", starting_fields(**process.client, settings));
  Agent agent(**process.client, *metadata, settings, log, process.webhook_sender(), process.facts);
  if (const auto booted = nth::boot_time(settings.nth.uptime_file, process.loop.wall_time(), log)) {
    agent.adopt_nth_marks(*booted);
  }
  return serve_until_stopped(process, settings, log, [&agent] { return agent.readiness(); });
}

Result<ExitCode> run_controller(const Settings& settings, const Environment& environment) {
  Daemon process(settings, environment);
  RETURN_IF_ERROR(process.client);
  RETURN_IF_ERROR(process.webhooks);
  const auto created = Controller::create(**process.client, process.network, settings, environment, process.log,
                                          process.webhook_sender());
  RETURN_IF_ERROR(created);
  Controller& controller = **created;
  std::optional<GuardServer> guard_server;
  if (guard::EvictionGuard* guard = controller.eviction_guard()) {
    auto listening = net::HttpServer::listen(process.loop, settings.listen_address, settings.eviction_guard_port);
    RETURN_IF_ERROR_WHILE("--eviction-guard-port", listening);
    guard_server.emplace(std::move(*listening), *guard, controller.settings(), process.log);
  }
  process.log.info("Starting the controller", starting_fields(**process.client, settings));
  auto outcome = serve_until_stopped(process, settings, process.log, [&controller] { return controller.readiness(); });
  process.loop.run(controller.stop());
  if (guard_server) {
    process.loop.run(guard_server->linger());
  }
  return outcome;
}

}  // namespace lifeboat::app

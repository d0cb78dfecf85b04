#include "cli/commands.hpp"

#include "cli/agent.hpp"
#include "net/http_server.hpp"
#include "net/system_network.hpp"
#include "report/log_lines.hpp"
#include "report/probes.hpp"

namespace lifeboat::cli {
namespace {

Task<> await_stop(net::EventLoop& loop, Result<>& outcome) { outcome = co_await loop.stop_requested(); }

Result<> serve_until_stopped(net::EventLoop& loop, const Settings& settings, const Log& log,
                             const std::function<Result<>()>& readiness) {
  std::optional<net::HttpServer> server;
  TaskGroup tasks(loop);
  if (settings.probes) {
    auto listening = net::HttpServer::listen(loop, settings.listen_address, settings.probes_port);
    if (!listening) {
      return fail_while("--probes-server-port", listening.error());
    }
    tasks.spawn(server.emplace(std::move(*listening)).serve([&](const net::Request& request) {
      return report::answer_probe(request, settings.probes_endpoint, readiness());
    }));
  }
  Result<> outcome;
  loop.run(await_stop(loop, outcome));
  log.info("Stopping");
  return outcome;
}

}  // namespace

Result<> run_agent(const Settings& settings, const Environment& environment) {
  if (settings.node_name.empty()) {
    return fail("the agent needs its node's name: pass --node-name, or set NODE_NAME");
  }
  net::EventLoop loop;
  net::SystemNetwork network(loop, environment);
  const auto config = kube::load_config(settings.kubernetes, environment);
  const auto client = config ? kube::Client::create(loop, network, *config) : std::unexpected(config.error());
  if (!client) {
    return std::unexpected(client.error());
  }
  const auto metadata = network.open({.url = settings.metadata_url});
  if (!metadata) {
    return fail_while("--metadata-url", metadata.error());
  }
  const Log log =
      report::console_log(loop, settings.log_level, settings.json_logging).with("node_name", settings.node_name);
  Fields started = {{"api_server", (*client)->server()}};
  if (settings.dry_run || settings.report_only) {
    started.push_back({.key = "mode", .value = settings.dry_run ? "dry-run" : "report-only"});
  }
  log.info("Starting the agent", started);
  const Agent agent(**client, *metadata, settings, log);
  return serve_until_stopped(loop, settings, log, [&agent] { return agent.readiness(); });
}

}  // namespace lifeboat::cli

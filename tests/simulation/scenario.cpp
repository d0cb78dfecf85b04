#include "scenario.hpp"

#include <algorithm>

namespace lifeboat::simulation {
namespace {

int number(JsonView value, int fallback = 0) { return static_cast<int>(value.integer().value_or(fallback)); }

Seconds seconds(JsonView value, int fallback = 0) { return Seconds{number(value, fallback)}; }

App read_app(JsonView entry) {
  App app{.name = entry["name"].text(),
          .kind = entry["kind"].text(),
          .grace = seconds(entry["grace"], 30),
          .stops_in = seconds(entry["stopsIn"]),
          .min_available = entry["minAvailable"].integer(),
          .drain = entry["drain"].text(),
          .order = entry["order"].text(),
          .is_safe_to_evict = !entry["protected"].is_true(),
          .starts_in = seconds(entry["startsIn"], 2),
          .max_unavailable = number(entry["maxUnavailable"], 1),
          .has_drain_rule = entry["drainRule"].is_true(),
          .is_gang = entry["gang"].is_true(),
          .lacks_room = entry["lacksRoom"].is_true()};
  for (const JsonView node : entry["nodes"].items()) {
    app.nodes.push_back(number(node));
  }
  return app;
}

RepairRules read_repair(JsonView spec) {
  return {.spec = spec.copy(),
          .toleration = parse_duration(spec["conditions"].items().at(0)["toleration"].text()).value(),
          .drain_timeout = parse_duration(spec["drainTimeout"].text()),
          .max_concurrent = number(spec["maxConcurrent"]),
          .max_unhealthy = number(spec["maxUnhealthy"]),
          .takes_control_plane = spec["controlPlane"].is_true(),
          .terminates_ungrouped = spec["terminateUngrouped"].is_true()};
}

}  // namespace

Scenario Scenario::read(JsonView document) {
  Scenario scenario{.nodes = number(document["nodes"]),
                    .groups = number(document["groups"], 1),
                    .control_planes = number(document["controlPlanes"]),
                    .unreplaced = number(document["unreplaced"]),
                    .has_reboot_job = document["rebootJob"].is_true(),
                    .controllers = number(document["controllers"], 1),
                    .agents = document["agents"].text(),
                    .queue = document["queue"].is_true(),
                    .hook_timeout = seconds(document["hookTimeout"]),
                    .unlucky_node = number(document["unluckyNode"], -1),
                    .mishap = document["mishap"].text(),
                    .policy_flags = document["policyFlags"].texts(),
                    .controller_flags = document["controllerFlags"].texts(),
                    .noise = number(document["noisePercent"]) / 100.0,
                    .calm = seconds(document["calm"]),
                    .relief = seconds(document["relief"]),
                    .forging_node = document["forgingNode"].text()};
  if (document["machineDrainTimeout"].exists()) {
    scenario.machine_drain_timeout = seconds(document["machineDrainTimeout"]);
  }
  scenario.maintenance = document["maintenance"].copy();
  if (document["repair"].exists()) {
    scenario.repair = read_repair(document["repair"]);
  }
  std::ranges::transform(document["apps"].items(), std::back_inserter(scenario.apps), read_app);
  for (const JsonView entry : document["happenings"].items()) {
    scenario.happenings.push_back({.at = seconds(entry["at"]),
                                   .what = entry["what"].text(),
                                   .subject = number(entry["subject"]),
                                   .time = seconds(entry["time"]),
                                   .variant = entry["variant"].text()});
  }
  return scenario;
}

bool Scenario::has_flag(std::string_view flag) const {
  return std::ranges::count(policy_flags, flag) + std::ranges::count(controller_flags, flag) > 0;
}

std::optional<std::string> Scenario::value_of(std::string_view flag) const {
  for (const auto* flags : {&policy_flags, &controller_flags}) {
    for (const std::string& each : *flags) {
      if (each.starts_with(std::string(flag) + "=")) {
        return each.substr(flag.size() + 1);
      }
    }
  }
  return std::nullopt;
}

}  // namespace lifeboat::simulation

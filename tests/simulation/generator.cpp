#include <fmt/core.h>

#include "scenario.hpp"
#include "store.hpp"
#include "timeline.hpp"

namespace lifeboat::simulation {
namespace {

using Words = std::vector<std::string>;

constexpr int latest_cause = 200;
constexpr int calm = 360;

class Generator {
 public:
  Generator(std::uint64_t seed, Extras extras)
      : has_forger_(extras.has_forger),
        has_guard_(extras.has_guard),
        dice_(~seed),
        repair_dice_(seed << 32U),
        patch_dice_(~(seed << 32U)),
        defaults_dice_(~(seed << 16U)),
        mishap_dice_(~(seed << 8U)),
        workload_dice_(~(seed << 24U)),
        guard_dice_(~(seed << 40U)),
        nodes_(dice_.between(3, 6)) {}

  json::value generate() && {
    choose_installation();
    choose_policy();
    choose_apps();
    for (int count = dice_.between(1, 7); count > 0; --count) {
      add_cause();
    }
    for (int count = dice_.pick<int>({0, 1, 2, 3, 6}); count > 0; --count) {
      add_fault();
    }
    if (dice_.chance(0.25)) {
      add_blind_handover();
    }
    add_obstacles_to_repair();
    add_maintenance();
    try_defaults();
    add_mishaps();
    add_fencing();
    vary_workloads();
    add_other_drains();
    if (has_forger_) {
      scenario_["forgingNode"] = fmt::format("node{}", dice_.between(0, exposed_nodes_ - 1));
    }
    scenario_["nodes"] = nodes_;
    scenario_["happenings"] = std::move(happenings_);
    scenario_["noisePercent"] = dice_.pick<int>({0, 2, 5, 20});
    scenario_["calm"] = calm;
    // The later one lets hooks reach their limit.
    scenario_["relief"] = dice_.chance(0.85) ? calm + 60 : 1200;
    return std::move(scenario_);
  }

 private:
  void choose_installation() {
    const auto agents = dice_.pick<std::string>({"", "", "", "", "full", "full", "report-only"});
    const bool has_controller = agents != "full" || dice_.chance(0.3);
    const bool queue = has_controller && dice_.chance(agents.empty() ? 0.85 : 0.4);
    scenario_["agents"] = agents;
    scenario_["controllers"] = has_controller ? dice_.pick<int>({1, 2, 2}) : 0;
    scenario_["queue"] = queue;
    scenario_["groups"] = dice_.pick<int>({1, 1, 2});
    scenario_["controlPlanes"] = dice_.pick<int>({0, 0, 2});
    exposed_nodes_ = has_controller ? nodes_ : Scenario::nodes_with_agents;
    noticed_nodes_ = queue ? nodes_ : Scenario::nodes_with_agents;
    if (queue || !agents.empty()) {
      causes_.insert(causes_.end(), {"spot", "spot", "rebalance", "maintenance"});
    }
    if (queue) {
      causes_.insert(causes_.end(), {"join", "foreign"});
      causes_of_newcomers_.emplace_back("spot");
    }
    if (has_controller) {
      choose_machines(queue);
    }
    if (!scenario_.contains("hookTimeout") && !has_controller) {
      scenario_["hookTimeout"] = 150;
      causes_.emplace_back("scale-in");
    }
  }

  void choose_machines(bool queue) {
    json::array flags{json::value(fmt::format("--max-concurrent-drains={}", dice_.pick<int>({1, 1, 2})))};
    if (dice_.chance(0.35)) {
      flags.emplace_back("--machine-api=cluster-api");
      causes_.insert(causes_.end(), 4, "delete-machine");
      causes_.emplace_back("join");
      causes_of_newcomers_.emplace_back("delete-machine");
      if (dice_.chance(0.5)) {
        scenario_["machineDrainTimeout"] = dice_.between(40, 200);
      }
    } else if (queue && dice_.chance(0.8)) {
      scenario_["hookTimeout"] = dice_.pick<int>({30, 60, 120, 300});
      causes_.insert(causes_.end(), 5, "scale-in");
      causes_of_newcomers_.emplace_back("scale-in");
    }
    if (dice_.chance(0.3)) {
      flags.emplace_back("--drain-on-node-deletion");
      causes_.insert(causes_.end(), 3, "delete-node");
    }
    if (dice_.chance(0.4) || has_forger_) {
      flags.emplace_back("--enable-node-repair");
      causes_.insert(causes_.end(), 6, "sickness");
      choose_repair_policy();
    }
    scenario_["controllerFlags"] = std::move(flags);
  }

  void choose_repair_policy() {
    const std::string toleration = fmt::format("{}s", dice_.between(10, 90));
    json::object& spec = scenario_["repair"].emplace_object();
    spec["conditions"] =
        json::array{json::object{{"type", "KernelReady"}, {"status", "False"}, {"toleration", toleration}},
                    json::object{{"type", "Ready"}, {"status", "Unknown"}, {"toleration", toleration}}};
    spec["maxConcurrent"] = dice_.pick<int>({1, 1, 2});
    spec["maxUnhealthy"] = dice_.pick<int>({1, 2, 100, 100});
    spec["drainTimeout"] = fmt::format("{}s", dice_.between(40, 150));
    spec["stablePeriod"] = "30s";
    spec["rebootTimeout"] = "90s";
    if (dice_.chance(0.5)) {
      spec["steps"] = json::array{"Reboot", "Replace"};
    }
    if (repair_dice_.chance(0.5)) {
      const auto steps = repair_dice_.pick<Words>(
          {{"Cordon"}, {"Drain"}, {"Cordon", "Replace"}, {"fix", "Replace"}, {"fix", "Reboot", "Drain"}, {"Reboot"}});
      spec["steps"] = to_array(steps);
      json::value action = nested({"job", "podTemplate"}, "fix");
      action.as_object()["name"] = "fix";
      action.as_object()["timeout"] = "60s";
      spec["actions"].emplace_array().push_back(action);
    }
    spec["controlPlane"] = repair_dice_.chance(0.5);
    spec["terminateUngrouped"] = repair_dice_.chance(0.2);
    scenario_["rebootJob"] = repair_dice_.chance(0.6);
  }

  void add_obstacles_to_repair() {
    const bool repairs = scenario_.contains("repair");
    if (!scenario_.contains("hookTimeout")) {
      scenario_["unreplaced"] = repair_dice_.pick<int>({0, 0, 2});
    }
    if (repair_dice_.chance(repairs ? 0.4 : 0.2)) {
      happenings_.emplace_back(json::object{{"at", repair_dice_.pick(moments_) + repair_dice_.between(-20, 60)},
                                            {"what", "pause"},
                                            {"time", repair_dice_.between(30, 120)},
                                            {"variant", repair_dice_.pick<std::string>({"runs-out", "is-lifted"})}});
    }
    if (repairs && repair_dice_.chance(0.3)) {
      const int node = repair_dice_.between(0, nodes_ - 1);
      const int at = repair_dice_.between(25, latest_cause);
      happenings_.emplace_back(json::object{{"at", at}, {"what", "cordon"}, {"subject", node}});
      happenings_.emplace_back(
          json::object{{"at", at + 5}, {"what", "power-loss"}, {"subject", node}, {"time", 180}, {"variant", "hung"}});
    }
  }

  void add_maintenance() {
    if (!scenario_.contains("controllerFlags") || !patch_dice_.chance(has_forger_ ? 0.9 : 0.25)) {
      return;
    }
    scenario_["controllerFlags"].as_array().emplace_back("--enable-maintenance");
    const auto steps = patch_dice_.pick<Words>({{"Reboot"}, {"Reboot"}, {"fix", "Reboot"}, {"Drain"}});
    json::object spec{{"giveUpDrainAfter", "100s"}, {"returnTimeout", "200s"}};
    spec["steps"] = to_array(steps);
    json::value action = nested({"job", "podTemplate"}, "fix");
    action.as_object()["name"] = "fix";
    spec["actions"].emplace_array().push_back(action);
    spec["maxUnavailable"] = patch_dice_.pick<int>({1, 2, 3});
    spec["maxFailures"] = patch_dice_.pick<int>({0, 6});
    scenario_["maintenance"] = std::move(spec);
    if (!scenario_.contains("rebootJob")) {
      scenario_["rebootJob"] = patch_dice_.chance(0.9);
    }
    happenings_.emplace_back(json::object{{"at", patch_dice_.between(5, 150)},
                                          {"what", "patch-night"},
                                          {"time", patch_dice_.pick<int>({60, 150, 700, 700})}});
  }

  void add_mishaps() {
    if (!scenario_.contains("maintenance")) {
      return;
    }
    json::object& spec = scenario_["maintenance"].as_object();
    if (mishap_dice_.chance(0.25)) {
      spec["steps"].emplace_array().emplace_back("Replace");
    }
    if (mishap_dice_.chance(0.35)) {
      spec["when"].emplace_array().emplace_back(json::object{{"type", "PatchesReady"}, {"status", "False"}});
    }
    const int node = mishap_dice_.between(0, nodes_ - 1);
    const auto mishap =
        mishap_dice_.pick<std::string>({"", "job-fails", "never-returns", "registers-again", "registers-later"});
    // Whatever else is stored on the Node would rightly go with it.
    const bool has_other_cause = std::ranges::any_of(happenings_, [&](const json::value& each) {
      return JsonView(each)["subject"].integer() == node &&
             std::ranges::count(causes_, JsonView(each)["what"].text()) > 0;
    });
    if (mishap.starts_with("registers") && has_other_cause) {
      return;
    }
    if (mishap == "job-fails") {
      spec["steps"] = json::array{"fix", "Reboot"};
    }
    scenario_["unluckyNode"] = node;
    scenario_["mishap"] = mishap;
  }

  void add_fencing() {
    if (!scenario_.contains("repair") || !mishap_dice_.chance(0.25)) {
      return;
    }
    json::object& spec = scenario_["repair"].as_object();
    spec["steps"] = to_array(mishap_dice_.pick<Words>({{"fence"}, {"Reboot", "fence"}, {"fence", "Replace"}}));
    json::value action = nested({"fence", "podTemplate"}, "fence");
    action.as_object()["name"] = "fence";
    action.as_object()["timeout"] = "120s";
    spec["actions"].emplace_array().push_back(action);
    const int node = mishap_dice_.between(0, nodes_ - 1);
    happenings_.emplace_back(json::object{{"at", mishap_dice_.between(25, latest_cause)},
                                          {"what", "power-loss"},
                                          {"subject", node},
                                          {"time", 200},
                                          {"variant", "hung"}});
    if (JsonView(scenario_["mishap"]).text().empty() || scenario_["unluckyNode"] == node) {
      scenario_["unluckyNode"] = node;
      scenario_["mishap"] = mishap_dice_.pick<std::string>({"", "", "job-fails"});
    }
  }

  // Most real workloads have no budget and no annotation, and take a while to start.
  void vary_workloads() {
    json::array& apps = scenario_["apps"].as_array();
    if (workload_dice_.chance(0.6)) {
      json::array nodes;
      const int home = workload_dice_.between(0, nodes_ - 1);
      for (int count = workload_dice_.between(2, 5); count > 0; --count) {
        nodes.emplace_back(workload_dice_.chance(0.5) ? home : workload_dice_.between(0, nodes_ - 1));
      }
      apps.emplace_back(json::object{{"name", "app0"}, {"kind", "Deployment"}, {"nodes", nodes}, {"stopsIn", 2}});
    }
    for (json::value& each : apps) {
      json::object& app = each.as_object();
      const std::string wish = JsonView(each)["drain"].text();
      if (app["kind"] != "Deployment") {
        continue;
      }
      app["startsIn"] = workload_dice_.pick<int>({2, 2, 8, 25});
      app["maxUnavailable"] = workload_dice_.pick<int>({1, 1, 2});
      app["drainRule"] = !wish.empty() && JsonView(each)["order"].text().empty() && workload_dice_.chance(0.3);
      app["gang"] = wish.empty() && !app.contains("minAvailable") && workload_dice_.chance(0.15);
      if (wish != "replace-first" && workload_dice_.chance(0.35)) {
        app["kind"] = "StatefulSet";
      }
    }
    json::array& flags = scenario_["policyFlags"].as_array();
    if (workload_dice_.chance(0.15)) {
      flags.emplace_back("--make-room");
    }
    if (workload_dice_.chance(0.15) && std::ranges::count(flags, "--replace-first") == 0) {
      flags.emplace_back("--replace-first=false");
    }
    for (json::value& each : apps) {
      each.as_object()["lacksRoom"] = JsonView(each)["kind"].text() == "StatefulSet" && workload_dice_.chance(0.25);
    }
  }

  // Often at once, or beside a cause or a fault, which is when races show.
  void add_other_drains() {
    if (!scenario_.contains("controllerFlags") || !has_guard_) {
      return;
    }
    json::array& flags = scenario_["controllerFlags"].as_array();
    flags.emplace_back("--enable-eviction-guard");
    flags.emplace_back("--eviction-guard-max-hold=" + guard_dice_.pick<std::string>({"20s", "60s", "5m"}));
    int at = 0;
    for (int count = guard_dice_.between(1, 3); count > 0; --count) {
      if (at == 0 || guard_dice_.chance(0.4)) {
        at = guard_dice_.chance(0.5) ? std::max(guard_dice_.pick(moments_) + guard_dice_.between(-20, 20), 20)
                                     : guard_dice_.between(20, latest_cause);
      }
      // The tool's mark would rightly go with a Node that registers again.
      const int node = guard_dice_.between(0, nodes_ - 1);
      if (scenario_.contains("unluckyNode") && scenario_["unluckyNode"] == node) {
        continue;
      }
      happenings_.emplace_back(
          json::object{{"at", at},
                       {"what", "other-drain"},
                       {"subject", node},
                       {"time", guard_dice_.pick<int>({3, 120, 120, 180})},
                       {"variant", guard_dice_.pick<std::string>({"kubectl", "karpenter", "cluster-autoscaler"})}});
    }
  }

  // What destroys, unless the defaults are safe.
  void try_defaults() {
    if (defaults_dice_.chance(0.25)) {
      json::array nodes{defaults_dice_.between(0, nodes_ - 1), defaults_dice_.between(0, nodes_ - 1)};
      scenario_["apps"].as_array().emplace_back(json::object{
          {"name", "bare"}, {"kind", "Pod"}, {"nodes", nodes}, {"stopsIn", 3}, {"order", "5"}, {"protected", true}});
    }
    if (scenario_.contains("repair") && defaults_dice_.chance(0.3)) {
      scenario_["repair"].as_object().erase("drainTimeout");
    }
    // A process that starts with two wrong clocks has nothing to tell the time by.
    const bool has_wrong_host =
        std::ranges::any_of(happenings_, [](const json::value& each) { return each.at("what") == "skew"; });
    if (defaults_dice_.chance(0.25) && !has_wrong_host) {
      happenings_.emplace_back(json::object{{"at", defaults_dice_.pick(moments_) + defaults_dice_.between(-20, 40)},
                                            {"what", "wrong-date"},
                                            {"time", defaults_dice_.between(5, 200)},
                                            {"variant", defaults_dice_.pick<std::string>({"3h", "2m", "-2m", "-3h"})}});
    }
  }

  void choose_policy() {
    json::array flags{"--rebalance-expiry=2m", "--maintenance-lead-time=15m"};
    for (const char* flag :
         {"--taint-node", "--exclude-from-load-balancers", "--enable-rebalance-draining", "--replace-first"}) {
      if (dice_.chance(0.4)) {
        flags.emplace_back(flag);
      }
    }
    if (dice_.chance(0.5)) {
      flags.emplace_back("--node-termination-grace-period=120");
    }
    scenario_["policyFlags"] = std::move(flags);
  }

  void choose_apps() {
    json::array apps;
    for (int index = dice_.between(2, 5); index > 0; --index) {
      const auto kind = dice_.pick<std::string>({"Deployment", "Deployment", "Deployment", "Pod", "DaemonSet"});
      const int grace = dice_.pick<int>({10, 30, 30, 300});
      json::object app{{"name", fmt::format("app{}", index)}, {"kind", kind}, {"grace", grace}};
      app["stopsIn"] = dice_.chance(0.8) ? dice_.between(0, 8) : grace;
      const int replicas = dice_.between(1, 3);
      json::array nodes;
      for (int replica = 0; replica < replicas; ++replica) {
        nodes.emplace_back(dice_.between(0, nodes_ - 1));
      }
      app["nodes"] = std::move(nodes);
      if (dice_.chance(0.6)) {
        app["minAvailable"] = replicas - dice_.between(0, 1);
      }
      const auto drain = dice_.pick<std::string>({"", "", "", "", "", "skip", "wait", "replace-first"});
      app["drain"] = drain;
      app["order"] = dice_.pick<std::string>({"", "", "", "5"});
      apps.emplace_back(std::move(app));
    }
    apps.emplace_back(json::object{{"name", "job"}, {"kind", "Job"}, {"stopsIn", 3}});
    scenario_["apps"] = std::move(apps);
  }

  // Often the same one at once, which is when limits and races show.
  void add_cause() {
    const bool is_burst = !last_cause_.empty() && dice_.chance(0.5);
    const std::string what = is_burst && dice_.chance(0.7) ? last_cause_ : dice_.pick(causes_);
    const bool is_from_cloud = what == "spot" || what == "rebalance" || what == "maintenance";
    last_cause_ = what;
    clock_ = is_burst ? clock_ + dice_.pick<int>({0, 0, 1, 3, 10}) : dice_.between(25, latest_cause);
    moments_.push_back(clock_);
    json::object cause{{"at", clock_},
                       {"what", what},
                       {"subject", dice_.between(0, (is_from_cloud ? noticed_nodes_ : exposed_nodes_) - 1)},
                       {"time", dice_.between(40, 200)}};
    if (what == "spot" || what == "join") {
      cause["time"] = 120;
      cause["variant"] =
          what == "join" ? dice_.pick(causes_of_newcomers_) : dice_.pick<std::string>({"", "", "", "registers-again"});
    } else if (what == "maintenance") {
      cause["time"] = dice_.pick<int>({100, 200, 700, 960});
      cause["variant"] = dice_.pick<std::string>({"reboots", "reboots", "cancelled", "cancelled", "never", "open"});
    } else if (what == "drain") {
      cause["variant"] = dice_.pick<std::string>({"deadline", "restored", "deleted"});
    } else if (what == "power-loss") {
      cause["variant"] = dice_.pick<std::string>({"stopped", "hung"});
    } else if (what == "sickness") {
      cause["variant"] = dice_.pick<std::string>({"passes", "until-reboot", "lasts"});
    }
    happenings_.emplace_back(std::move(cause));
  }

  void add_fault() {
    const auto what = dice_.pick<std::string>({"crash", "stop", "freeze", "partition", "outage", "stall", "stall",
                                               "expire", "skew", "slow", "throttled-events", "hanging-webhook"});
    // Mostly around a cause, since a fault in a quiet cluster shows little.
    const int at = dice_.chance(0.7) ? dice_.pick(moments_) + dice_.between(-20, 20) : dice_.between(0, 300);
    json::object fault{{"at", at}, {"what", what}, {"subject", dice_.between(0, 3)}};
    fault["time"] = what == "skew" ? dice_.pick<int>({-3600, -60, -4, 4, 60, 3600}) : dice_.between(1, 50);
    if (what == "throttled-events" || what == "hanging-webhook") {
      fault["time"] = dice_.between(60, 200);
      fault["variant"] = fmt::format("app{}", dice_.between(1, 2));
    }
    if (what == "stall") {
      fault["variant"] = dice_.pick<std::string>({"nodes", "nodes", "pods", ""});
    }
    happenings_.emplace_back(std::move(fault));
  }

  // One replica's view of the Nodes is out of date when the other leaves.
  void add_blind_handover() {
    const int at = dice_.pick(moments_);
    const int leaver = dice_.between(0, 1);
    happenings_.emplace_back(json::object{{"at", at - dice_.between(0, 5)},
                                          {"what", "stall"},
                                          {"subject", 1 - leaver},
                                          {"time", dice_.between(20, 120)},
                                          {"variant", "nodes"}});
    happenings_.emplace_back(json::object{{"at", at + dice_.between(0, 100)},
                                          {"what", dice_.pick<std::string>({"stop", "crash"})},
                                          {"subject", leaver},
                                          {"time", 20}});
  }

  bool has_forger_;
  bool has_guard_;
  Dice dice_;
  Dice repair_dice_;    // Apart, so that a new choice about repair leaves the rest of each seed as it is.
  Dice patch_dice_;     // The same for maintenance,
  Dice defaults_dice_;  // for the defaults,
  Dice mishap_dice_;
  Dice workload_dice_;  // and for what goes wrong in a step.
  Dice guard_dice_;
  int nodes_;
  int exposed_nodes_ = 0;  // Those that some evacuator looks after,
  int noticed_nodes_ = 0;  // and those whose cloud notices reach one.
  int clock_ = 0;
  std::vector<int> moments_;
  std::string last_cause_;
  Words causes_of_newcomers_;
  Words causes_ = {"drain", "power-loss", "cordon"};
  json::object scenario_;
  json::array happenings_;
};

}  // namespace

json::value generate_scenario(std::uint64_t seed, Extras extras) { return Generator(seed, extras).generate(); }

}  // namespace lifeboat::simulation

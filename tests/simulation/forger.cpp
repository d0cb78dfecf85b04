#include "forger.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace lifeboat::simulation {
namespace {

// In these, a string lists its choices with "|". $time, $flag, $number and $duration stand for any of that type,
// $notice for a notice's name, and a list has up to three items like its one.
constexpr std::string_view evacuator_schema = R"({"role": "controller|agent|command", "lease": "$flag", "left": "$flag",
  "name": "lifeboat/lifeboat|lifeboat/other|nowhere|", "pod": "lifeboat/controller0|app1/none"})";

constexpr std::string_view settling_schema = R"({"drainStarted": "$time", "timeout": "$duration", "followed": "$flag",
  "afterReboot": "$flag", "since": "$time", "timedOut": "$flag", "asOf": "$time", "node": "node0|node1|none",
  "group": "none|", "controlPlane": "$flag",
  "workloads": [{"namespace": "app1|none|", "apiVersion": "apps/v1|a/b/c|", "kind": "ReplicaSet|StatefulSet|None|",
                 "name": "app1|none|", "pods": "$number", "readyBefore": "$number"}],
  "awaited": [{"workload": "none", "ready": "$number", "needed": "$number"}]})";

constexpr std::string_view history_schema = R"({"pods": "$number", "moreHurt": "$number", "failure": "none",
  "stages": {"cordon": "$time", "evict": "$time", "act": "$time", "restore": "$time", "settle": "$time"},
  "hurt": [{"namespace": "app1|", "name": "none|", "harms": ["GraceCut|PastBudget|LeftOnNode"], "grace": "$number"}],
  "steps": [{"name": "Reboot|none", "time": "$time"}], "deadlineMissed": "$flag", "notices": ["$notice"]})";

constexpr std::string_view notice_schema = R"({
  "kind": "SpotInterruption|RebalanceRecommendation|ScheduledEvent|StateChange|ASGLifecycle|MachineDeletion|Repair|Manual|Maintenance",
  "source": "cli|aws-queue|aws-metadata/spot|machine-api|node-deletion|repair|maintenance|terminating-condition|",
  "id": "none|", "code": "system-reboot|stopped|ec2", "provider": "ec2|cluster-api|none", "instance": "i-0000|i-none",
  "seen": "$time", "issued": "$time", "start": "$time", "deadline": "$time", "soonest": "$time", "drainBegan": "$time",
  "windowEnd": "$time", "machineGone": "$time", "expiry": "$time", "pausedAt": "$time", "webhookSent": "$time",
  "shutdownTime": "$number", "drainTimeout": "$number", "podGrace": "$number", "skipWaitForDelete": "$number",
  "replaceFirst": "$flag", "makeRoom": "$flag", "disableEviction": "$flag", "force": "$flag", "rebootOnly": "$flag",
  "ignorePause": "$flag", "paced": "$flag", "cordonOnly": "$flag", "harmless": "$flag", "listed": "$flag",
  "lastsWhileListed": "$flag", "settleTimeout": "$duration", "bootID": "none", "hookGroup": "group|none",
  "hookName": "terminate|launch|none", "hookToken": "none", "hookTimeout": "$number", "hookLimit": "$number",
  "hookHeartbeat": "$time", "hookEnds": "$time", "hookOutcome": "Completed|none", "action": "Report|Cordon|Drain",
  "hold": "GroupLimit|Paused|Settling", "holdFor": "$settling", "account": "$account", "done": "$time",
  "doneReason": "Withdrawn|Rebooted|none"})";

constexpr std::string_view record_schema = R"({"notices": ["$notice"], "cordoned": "$flag", "machineOff": "$flag",
  "excludedFromLoadBalancers": "$flag", "labelledForReboot": "$flag", "conditions": ["Terminating|Ready|None"],
  "taints": [{"key": "lifeboat.sh/evacuating|none", "effect": "NoSchedule|"}], "drainStarted": "$time",
  "podsGone": "$time", "drainFinished": "$time", "deadlineMissed": "$flag", "evacuator": "$evacuator",
  "stage": "cordon|prepare|evict|detach|act|verify|restore|settle", "settling": "$settling", "toldPods": "$flag",
  "account": "$account",
  "remaining": {"pods": "$number", "moreBlockers": "$number", "awaited": "Volumes|LoadBalancers", "stalled": "$flag",
                "until": "$time", "asOf": "$time", "blockers": [{"pod": "app1/none|", "since": "$time"}]},
  "terms": {"settledBy": "lifeboat/lifeboat|none", "action": "Cordon|Drain", "deadline": "$time",
            "deadlineKnown": "$flag", "atDeadline": "delete|wait", "podGrace": "$number", "replaceFirst": "$flag",
            "makeRoom": "$flag",
            "rules": {"podGrace": "$number", "waitsForDaemonSets": "$flag", "skipWaitForDelete": "$number",
                      "volumeDetachTimeout": "$duration", "loadBalancerDrainTime": "$duration",
                      "taintEffect": "NoSchedule", "outOfServiceTaint": "$flag", "settleTimeout": "$duration",
                      "bySelector": [{"origin": "DrainRule none|", "behavior": "Evict|Skip|Wait|ReplaceFirst",
                                      "order": "$number"}]},
            "causes": [{"notice": "$notice", "action": "Cordon|Drain", "atDeadline": "delete|wait",
                        "fallbackDeadline": "$time", "fallbackDeadlineKnown": "$flag", "fallbackExpiry": "$time",
                        "spentDeadline": "$time"}]}})";

constexpr std::string_view repair_schema =
    R"({"policy": "all|none", "condition": "KernelReady=False|Ready=Unknown|none",
  "started": "$time", "seen": "$time", "machine": "i-0000|none", "healthySince": "$time", "braked": "$flag",
  "graceFrom": "$time", "withdrawn": "$flag", "stepsUsed": "$number", "step": "$step", "action": "fix|none",
  "stepBegan": "$time", "stepTaken": "$flag", "stepTakenAt": "$time", "stepUntil": "$time", "bootID": "none",
  "controller": "$evacuator"})";

constexpr std::string_view operation_schema = R"({"maintenance": "patch|none", "controller": "lifeboat/lifeboat",
  "phase": "Draining|Stepping|Returning|Settling|Held|Done|Failed", "began": "$time", "cordonOnly": "$flag",
  "rebootOnly": "$flag", "force": "$flag", "makeRoom": "$flag", "returnTimeout": "$duration",
  "stepsLeft": ["Reboot|Replace|Drain|fix|none"], "step": "$step", "stepName": "Reboot|Replace|fix|none",
  "stepBegan": "$time", "stepTaken": "$flag", "bootID": "none", "touched": "$flag", "until": "$time", "cause": "$time",
  "ended": "$time", "failure": "none", "staysCordoned": "$flag", "skipped": "$flag"})";

constexpr std::string_view external_drain_schema = R"({"user": "none|", "tool": "Karpenter|", "askingSince": "$time",
  "lastAsked": "$time", "podsLeft": "$number", "stopped": "$flag", "busy": "$flag", "history": "$account",
  "held": [{"pod": "app1/app1-1|app1/none|", "uid": "none|", "since": "$time", "lastAsked": "$time",
            "reason": "Wait|Replacement", "end": "Abandoned|none|", "why": "none|", "secondAttempt": "$flag"}]})";

constexpr std::string_view condition_schema = R"x({"status": "True|False|Unknown", "reason": "none",
  "type": "Terminating|Drained|DrainInProgress|MaintenancePlanned|KernelReady|RebootRequired",
  "message": "none|none (Lifeboat)", "lastTransitionTime": "$time", "lastHeartbeatTime": "$time"})x";

constexpr std::string_view notice_prefix = "notice.lifeboat.sh/";
constexpr std::string_view maintenance_prefix = "maintenance.lifeboat.sh/";

// NOLINTBEGIN(misc-no-recursion): the schemas are five levels deep.
class Forger {
 public:
  Forger(const Store& store, const Object& node, Time now, Dice& dice)
      : store_(store), node_(node), now_(now), dice_(dice), density_(dice.pick<double>({0.1, 0.3, 0.8})) {}

  json::value patch() {
    if (dice_.chance(0.1)) {
      json::value condition = from(condition_schema);
      return nested({"status", "conditions"}, json::array{std::move(condition)});
    }
    if (dice_.chance(0.03)) {
      return nested({"metadata", "labels", "lifeboat.sh/cordoned"}, "true");
    }
    json::object annotations;
    for (int count = dice_.between(1, 3); count > 0; --count) {
      const std::string key = choose_key();
      annotations[key] = dice_.chance(0.15) ? json::value() : json::value(to_json(document_for(key)));
    }
    return nested({"metadata", "annotations"}, std::move(annotations));
  }

 private:
  std::string choose_key() {
    const std::string uid = store_.find("maintenances", "patch")["metadata"]["uid"].text();
    return dice_.pick<std::string>({"lifeboat.sh/evacuation", "lifeboat.sh/repair", "lifeboat.sh/external-drain",
                                    std::string(notice_prefix) + choose_notice(),
                                    std::string(maintenance_prefix) + "none",
                                    std::string(maintenance_prefix) + (uid.empty() ? "other" : uid)});
  }

  std::string choose_notice() {
    std::vector<std::string> names = {"first", "second"};
    for (const std::string_view key : node_["metadata"]["annotations"].keys()) {
      if (key.starts_with(notice_prefix)) {
        names.emplace_back(key.substr(notice_prefix.size()));
      }
    }
    return dice_.pick(names);
  }

  static std::string_view schema_of(const std::string& key) {
    if (key.starts_with(notice_prefix)) {
      return notice_schema;
    }
    if (key.starts_with(maintenance_prefix)) {
      return operation_schema;
    }
    if (key.ends_with("external-drain")) {
      return external_drain_schema;
    }
    return key.ends_with("repair") ? repair_schema : record_schema;
  }

  json::value document_for(const std::string& key) {
    json::value made_up = from(schema_of(key));
    made_up.as_object()["v"] = 1;
    auto stored = parse_json(node_.annotation(key).text());
    if (!stored || dice_.chance(0.3)) {
      return made_up;
    }
    mix(stored->as_object(), made_up.as_object());
    return std::move(*stored);
  }

  // What is nearly right reaches the states that only a real drain leads to.
  void mix(json::object& stored, const json::object& made_up) {
    if (!stored.empty() && dice_.chance(0.3)) {
      stored.erase(stored.begin() + dice_.between(0, static_cast<int>(stored.size()) - 1));
    }
    for (const auto& [key, value] : made_up) {
      if (json::value* own = stored.if_contains(key); own != nullptr && own->is_object() && value.is_object()) {
        mix(own->as_object(), value.as_object());
      } else if (dice_.chance(2.0 / static_cast<double>(made_up.size()))) {
        stored[key] = value;
      }
    }
  }

  json::value from(std::string_view schema) { return fill(parse_json(schema).value()); }

  json::value fill(const json::value& schema) {
    if (schema.is_string()) {
      return choose(schema.get_string());
    }
    if (schema.is_array()) {
      json::array items;
      for (int count = dice_.between(0, 3); count > 0; --count) {
        items.push_back(fill(schema.get_array().front()));
      }
      return items;
    }
    constexpr auto required = std::to_array<std::string_view>(
        {"kind", "source", "seen", "started", "phase", "controller", "role", "name", "notice", "type", "status"});
    json::object object;
    for (const auto& [key, each] : schema.get_object()) {
      if (std::ranges::count(required, std::string_view(key)) > 0 || dice_.chance(key == "done" ? 0.1 : density_)) {
        object[key] = fill(each);
      }
    }
    return object;
  }

  json::value choose(std::string_view choices) {
    if (choices == "$time") {
      return json::value(dice_.chance(0.9)
                             ? format_time(now_ + dice_.pick<Duration>({-3h, -2min, -1s, 0s, 5s, 2min, 1h}))
                             : dice_.pick<std::string>({"0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z"}));
    }
    if (choices == "$number") {
      return dice_.pick<std::int64_t>({0, 0, 1, 1, 2, 30, 600, 3'000'000'000, dice_.chance(0.2) ? INT64_MAX : 3,
                                       dice_.chance(0.2) ? INT64_MIN : 4});
    }
    if (choices == "$flag") {
      return dice_.chance(0.7);
    }
    if (choices == "$notice") {
      return json::string(choose_notice());
    }
    const std::map<std::string_view, std::string_view> named = {
        {"$evacuator", evacuator_schema},
        {"$settling", settling_schema},
        {"$account", history_schema},
        {"$duration", R"("0s|1ms|30s|10m|876000h")"},
        {"$step", R"("Reboot|Replace|Drain|Cordon|Job|Remediation")"}};
    if (named.contains(choices)) {
      return from(named.at(choices));
    }
    std::vector<std::string> words;
    for (const auto word : std::views::split(choices, '|')) {
      words.emplace_back(word.begin(), word.end());
    }
    return json::string(dice_.pick(words));
  }

  const Store& store_;
  const Object& node_;
  Time now_;
  Dice& dice_;
  double density_;  // The share of the fields that are there.
};
// NOLINTEND(misc-no-recursion)

}  // namespace

json::value forge_patch(const Store& store, const Object& node, Time now, Dice& dice) {
  return Forger(store, node, now, dice).patch();
}

}  // namespace lifeboat::simulation

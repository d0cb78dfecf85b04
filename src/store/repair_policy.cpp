#include "store/repair_policy.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/text.hpp"
#include "kube/status.hpp"
#include "store/objects.hpp"

namespace lifeboat::store {
namespace {

constexpr std::size_t most_nodes_listed = 100;
constexpr Duration default_toleration = 30min;
// The schema checks all this, but an older or edited CRD may not, and a misread spec ends machines.
class SpecReader {
 public:
  explicit SpecReader(RepairPolicy& policy) : policy_(policy) {}

  void read(JsonView spec) {
    policy_.selector = decode_selector(spec["nodeSelector"]);
    for (const JsonView term : spec["nodeSelector"]["matchExpressions"].items()) {
      const std::string name = term["operator"].text();
      require(name == "In" || name == "NotIn" || name == "Exists" || name == "DoesNotExist",
              "nodeSelector has an unknown operator");
    }
    for (const JsonView each : spec["conditions"].items()) {
      policy_.conditions.push_back({.type = each["type"].text(),
                                    .status = each["status"].text(),
                                    .toleration = duration(each, "toleration").value_or(default_toleration)});
      require(each["type"].text() != "Ready" || each["status"].text() != "True", "Ready=True is not a fault");
    }
    if (const JsonView most = spec["maxUnhealthy"]; most.exists()) {
      const auto share = Share::parse(most.is_text() ? most.text() : std::to_string(most.integer().value_or(-1)));
      require(share.has_value(), "maxUnhealthy is not a count or a percentage");
      policy_.max_unhealthy = share.value_or(Share{});
    }
    policy_.max_concurrent =
        static_cast<std::size_t>(std::max<std::int64_t>(spec["maxConcurrent"].integer().value_or(1), 0));
    policy_.drain_timeout = std::chrono::ceil<Seconds>(duration(spec, "drainTimeout").value_or(policy_.drain_timeout));
    policy_.stable_period = duration(spec, "stablePeriod").value_or(policy_.stable_period);
    policy_.reboot_timeout = duration(spec, "rebootTimeout");
    policy_.paused = spec["paused"].is_true();
    if (spec["steps"].exists()) {
      policy_.steps.clear();
      for (const std::string& name : spec["steps"].texts()) {
        const auto step = parse_repair_step(name);
        require(step.has_value(), fmt::format("steps has \"{}\", which is no known step", excerpt(name, 40)));
        if (step) {
          policy_.steps.push_back(*step);
        }
      }
      require(!policy_.steps.empty(), "steps is empty");
    }
  }

 private:
  void require(bool holds, std::string_view otherwise) {
    if (!holds && policy_.mistake.empty()) {
      policy_.mistake = otherwise;
    }
  }

  std::optional<Duration> duration(JsonView parent, std::string_view key) {
    const auto value = parse_duration(parent[key].text());
    require(value || !parent[key].exists(), fmt::format("{} is not a duration such as 90s or 10m", key));
    return value;
  }

  RepairPolicy& policy_;
};

json::object encode_node(const RepairDecision& decision) {
  json::object entry{{"name", decision.candidate->node->name},
                     {"condition", excerpt(decision.episode->condition)},
                     {"since", format_whole_seconds(decision.episode->started)},
                     {"phase", decision.phase_name()}};
  if (decision.due) {
    entry["due"] = format_whole_seconds(*decision.due);
  }
  if (decision.hold) {
    entry["reason"] = name_of(decision.hold->reason);
    entry["message"] = decision.hold->message;
  }
  return entry;
}

}  // namespace

RepairPolicy decode_policy(JsonView object) {
  const JsonView metadata = object["metadata"];
  RepairPolicy policy{.name = metadata["name"].text(),
                      .uid = metadata["uid"].text(),
                      .resource_version = metadata["resourceVersion"].text(),
                      .generation = metadata["generation"].integer().value_or(0),
                      .status = to_json(object["status"].copy())};
  SpecReader(policy).read(object["spec"]);
  const JsonView streak = object["status"]["replacements"];
  if (const auto first = streak["first"].time(), last = streak["last"].time(); first && last) {
    policy.streak = {
        .first = *first,
        .last = *last,
        .failures = static_cast<std::size_t>(std::max<std::int64_t>(streak["failures"].integer().value_or(0), 0))};
  }
  return policy;
}

std::optional<kube::Call> status_patch(const RepairPolicy& policy, const RepairPlan& plan, Time now) {
  const json::value before = parse_json(policy.status).value_or(nullptr);
  const PolicyReport& report = plan.reports.at(policy.name);
  json::array nodes;
  for (const RepairDecision& decision : plan.nodes) {
    if (decision.episode && decision.episode->policy == policy.name && nodes.size() < most_nodes_listed) {
      nodes.push_back(encode_node(decision));
    }
  }

  const auto warnings = warnings_for(policy, report);
  json::object status{{"observedGeneration", policy.generation},
                      {"nodes", report.nodes},
                      {"unhealthy", report.unhealthy},
                      {"repairing", report.repairing}};
  status["unhealthyNodes"] = std::move(nodes);
  status["warnings"] = json::array(warnings.begin(), warnings.end());
  status["conditions"].emplace_array().emplace_back(kube::encode_condition(
      JsonView(before), "RepairAllowed", !report.hold, report.hold ? name_of(report.hold->reason) : "WithinLimits",
      report.hold ? report.hold->message : "", now));
  if (const auto& streak = policy.streak) {
    status["replacements"] = json::object{
        {"first", format_time(streak->first)}, {"last", format_time(streak->last)}, {"failures", streak->failures}};
  }
  return kube::patch_status(fmt::format("{}/{}", policies_path, net::url_encode(policy.name)), JsonView(before),
                            status);
}

}  // namespace lifeboat::store

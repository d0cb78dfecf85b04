#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "core/base/text.hpp"
#include "kube/requests.hpp"
#include "store/custom_resources.hpp"
#include "store/formats.hpp"
#include "store/objects.hpp"
#include "store/spec_reader.hpp"

namespace lifeboat::store {
namespace {

constexpr std::size_t max_nodes_listed = 100;
constexpr Duration default_toleration = 30min;
class PolicyReader : SpecReader {
 public:
  PolicyReader(RepairPolicy& policy, JsonView spec) : SpecReader(spec), policy_(policy) {}

  void read(JsonView spec) {
    policy_.selector = node_selector();
    for (const JsonView each : spec["conditions"].items()) {
      policy_.conditions.push_back({.type = each["type"].text(),
                                    .status = each["status"].text(),
                                    .toleration = duration(each, "toleration").value_or(default_toleration),
                                    .matches_reason = reason_matcher(each["reason"].text())});
      require(each["type"].text() != "Ready" || each["status"].text() != "True", "Ready=True is not a fault");
    }
    policy_.max_unhealthy = share("maxUnhealthy").value_or(policy_.max_unhealthy);
    policy_.max_concurrent =
        static_cast<std::size_t>(std::max<std::int64_t>(spec["maxConcurrent"].integer().value_or(1), 0));
    if (const auto timeout = duration(spec, "drainTimeout")) {
      policy_.drain_timeout = std::chrono::ceil<Seconds>(*timeout);
    }
    policy_.force = spec["force"].is_true();
    policy_.stable_period = duration(spec, "stablePeriod").value_or(policy_.stable_period);
    policy_.reboot_timeout = duration(spec, "rebootTimeout");
    policy_.paused = spec["paused"].is_true();
    if (const auto timeout = duration(spec, "startupTimeout"); timeout > 0s) {
      policy_.startup_timeout = timeout;
    }
    const std::string mode = spec["mode"].text();
    require(!spec["mode"].exists() || mode == "Enforce" || mode == "Observe", "mode is neither Enforce nor Observe");
    policy_.observes = mode == "Observe";
    policy_.takes_control_plane = spec["controlPlane"].is_true();
    policy_.terminates_ungrouped = spec["terminateUngrouped"].is_true();
    if (spec["steps"].exists()) {
      const auto steps = decode_steps(spec);
      require(steps.has_value(), steps ? "" : steps.error().message);
      policy_.steps = steps.value_or(policy_.steps);
    }
    policy_.spec_error = spec_error();
  }

 private:
  std::function<bool(std::string_view)> reason_matcher(const std::string& pattern) {
    if (pattern.empty()) {
      return {};
    }
    const auto expression = std::make_shared<const RE2>(pattern, RE2::Quiet);
    require(expression->ok(), "reason is not a regular expression: " + excerpt(expression->error()));
    return [expression](std::string_view reason) { return RE2::PartialMatch(reason, *expression); };
  }

  RepairPolicy& policy_;
};

json::object encode_entry(std::string_view name, std::string_view condition, Time since, std::optional<Time> due,
                          std::string_view phase, const std::optional<Hold>& hold) {
  json::object entry{
      {"name", name}, {"condition", excerpt(condition)}, {"since", format_whole_seconds(since)}, {"phase", phase}};
  if (due) {
    entry["due"] = format_whole_seconds(*due);
  }
  if (hold) {
    entry["reason"] = name_of(hold->reason);
    entry["message"] = hold->message;
  }
  return entry;
}

json::array encode_entries(const RepairPolicy& policy, const RepairPlan& plan) {
  json::array entries;
  for (const RepairDecision& each : plan.nodes) {
    if (each.repair && each.repair->spec_name == policy.name && entries.size() < max_nodes_listed) {
      json::object entry = encode_entry(each.candidate->node->name, each.repair->unhealthy.condition,
                                        each.repair->began, each.due, each.phase_name(), each.hold);
      if (each.phase == RepairDecision::Phase::Observed) {
        entry["message"] = describe_intent(each);
      }
      entries.push_back(std::move(entry));
    }
  }
  for (const StartupDecision& each : plan.startups) {
    if (const Node& pseudo_node = each.machine->pseudo_node;
        each.policy == &policy && entries.size() < max_nodes_listed) {
      entries.push_back(encode_entry(pseudo_node.name, each.condition(), pseudo_node.created, each.due,
                                     each.phase_name(), each.hold));
    }
  }
  return entries;
}

}  // namespace

void fields(FieldCodec& field, ReplacementHistory& replacements) {
  field("first", replacements.first);
  field("last", replacements.last);
  field("failures", replacements.failures, {.always = true});
  field("controlPlaneNodes", replacements.control_planes, {.always = true});
}

RepairPolicy decode_policy(JsonView object) {
  RepairPolicy policy = kube::with_metadata(object, RepairPolicy{.status = to_json(object["status"].copy())});
  PolicyReader(policy, object["spec"]).read(object["spec"]);
  FieldCodec::read(object["status"]["replacements"], policy.replacements);
  return policy;
}

std::optional<kube::Call> status_patch(const RepairPolicy& policy, const RepairPlan& plan, Time now) {
  const json::value before = parse_json(policy.status).value_or(nullptr);
  const PolicyLoad& report = plan.reports.at(policy.name);
  const auto warnings = warnings_for(report);
  const std::optional<Hold> hold = report.hold();
  json::object status{{"observedGeneration", policy.generation},
                      {"nodes", report.nodes},
                      {"unhealthy", report.unhealthy},
                      {"repairing", report.repairing}};
  status["unhealthyNodes"] = encode_entries(policy, plan);
  status["warnings"] = to_array(warnings);
  status["conditions"].emplace_array().emplace_back(
      kube::encode_condition(JsonView(before), "RepairAllowed", !hold, hold ? name_of(hold->reason) : "WithinLimits",
                             hold ? hold->message : "", now));
  if (auto replacements = policy.replacements) {
    status["replacements"] = parse_json(FieldCodec::write(replacements)).value_or(nullptr);
  }
  return kube::patch_status(fmt::format("{}/{}", policies_path, net::url_encode(policy.name)), JsonView(before),
                            status);
}

}  // namespace lifeboat::store

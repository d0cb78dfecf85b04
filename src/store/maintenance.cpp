#include <algorithm>

#include "kube/requests.hpp"
#include "net/url.hpp"
#include "store/custom_resources.hpp"
#include "store/eviction.hpp"
#include "store/spec_reader.hpp"

namespace lifeboat::store {
namespace {

constexpr std::size_t max_nodes_in_status = 20;
constexpr std::string_view reason_key = "lifeboat.sh/reason";

std::string path_of(const Maintenance& maintenance) {
  return fmt::format("{}/{}", maintenances_path, net::url_encode(maintenance.name));
}

void read_spec(JsonView spec, Maintenance& maintenance) {
  SpecReader reader(spec);
  maintenance.selector = reader.node_selector();
  maintenance.node_names = spec["nodeNames"].texts();
  std::ranges::sort(maintenance.node_names);
  for (const JsonView each : spec["when"].items()) {
    maintenance.when.emplace_back(each["type"].text(), each["status"].text());
  }
  const auto steps = decode_steps(spec);
  reader.require(steps.has_value(), steps ? "" : steps.error().message);
  maintenance.steps = steps.value_or(std::vector<Step>{});
  maintenance.max_unavailable = reader.share("maxUnavailable").value_or(maintenance.max_unavailable);
  reader.require(maintenance.max_unavailable.amount > 0, "maxUnavailable is 0");
  for (const JsonView each : spec["windows"].items()) {
    if (auto window = decode_window(each)) {
      maintenance.windows.push_back(std::move(*window));
    } else {
      reader.require(false, "in windows, " + window.error().message);
    }
  }
  maintenance.hold_while = spec["holdWhile"].texts();
  maintenance.give_up_drain_after = reader.duration(spec, "giveUpDrainAfter").value_or(maintenance.give_up_drain_after);
  maintenance.return_timeout = reader.duration(spec, "returnTimeout").value_or(maintenance.return_timeout);
  reader.require(maintenance.return_timeout > 0s, "returnTimeout is 0");
  maintenance.max_failures = count_or_zero(spec["maxFailures"]);
  maintenance.makes_room = spec["makeRoom"].is_true();
  maintenance.replaces_first = spec["replaceFirst"].is_true();
  maintenance.paused = spec["paused"].is_true();
  maintenance.force = spec["force"].is_true();
  maintenance.spec_error = reader.spec_error();
}

json::array encode_nodes(const std::vector<const Node*>& nodes, const PoolReport& report) {
  json::array entries;
  for (std::size_t index = 0; index < std::min(nodes.size(), max_nodes_in_status); ++index) {
    const Node& node = *nodes[index];
    const Operation& operation = *node.find_operation(report.maintenance->uid);
    entries.push_back(json::object{
        {"name", node.name},
        {"phase", describe_phase(operation)},
        {"since", format_whole_seconds(operation.ended.value_or(operation.began))},
        {"message", excerpt(operation.is_under_way() ? describe_wait(node, report) : operation.failure, 600)}});
  }
  return entries;
}

}  // namespace

Maintenance decode_maintenance(JsonView object) {
  const JsonView metadata = object["metadata"];
  const JsonView status = object["status"];
  Maintenance maintenance =
      kube::with_metadata(object, Maintenance{.reason = excerpt(metadata["annotations"][reason_key].text()),
                                              .is_complete = status["phase"].text() == "Complete",
                                              .nodes_counted = count_or_zero(status["nodes"]),
                                              .status = to_json(status.copy())});
  // An edit is how a person says that a pool is meant to be smaller.
  if (status["observedGeneration"].integer() == maintenance.generation) {
    maintenance.pool_size = count_or_zero(status["poolSize"]);
  }
  read_spec(object["spec"], maintenance);
  return maintenance;
}

json::object maintenance_object(const Maintenance& maintenance) {
  const Share& limit = maintenance.max_unavailable;
  json::object spec{{"makeRoom", maintenance.makes_room}, {"replaceFirst", maintenance.replaces_first}};
  spec["maxUnavailable"] = limit.percent ? json::value(limit.text()) : json::value(limit.amount);
  spec["steps"] = collect<json::array>(maintenance.steps, &Step::name);
  spec["nodeSelector"] = selector_object(maintenance.selector);
  if (maintenance.force) {
    spec["force"] = true;
  }
  if (!maintenance.node_names.empty()) {
    spec["nodeNames"] = to_array(maintenance.node_names);
  }
  json::object object{{"apiVersion", "lifeboat.sh/v1alpha1"}, {"kind", "Maintenance"}};
  object["metadata"].emplace_object()["name"] = maintenance.name;
  if (!maintenance.reason.empty()) {
    object_at(object["metadata"])["annotations"].emplace_object()[reason_key] = maintenance.reason;
  }
  object["spec"] = std::move(spec);
  return object;
}

kube::Call delete_maintenance(const Maintenance& maintenance) {
  return {.method = "DELETE", .path = path_of(maintenance)};
}

std::optional<kube::Call> status_patch(const PoolReport& report, Time now) {
  const Maintenance& maintenance = *report.maintenance;
  const json::value before = parse_json(maintenance.status).value_or(nullptr);
  const std::optional<Hold>& hold = report.admission.hold;
  const std::string_view phase = name_in(pool_phase_names, report.phase);
  const std::string progress = fmt::format("{}/{}", report.done, report.nodes);
  json::object status{{"observedGeneration", maintenance.generation},
                      {"phase", phase},
                      {"progress", progress},
                      {"nodes", report.nodes},
                      {"done", report.done},
                      {"skipped", report.skipped},
                      {"failed", report.failed.size()},
                      {"waiting", report.due.size()},
                      {"poolSize", report.pool_size}};
  status["underWay"] = encode_nodes(report.under_way, report);
  status["failedNodes"] = encode_nodes(report.failed, report);
  status["reason"] = hold ? json::value(name_of(hold->reason)) : nullptr;
  status["message"] = hold ? json::value(excerpt(hold->message, 1000)) : nullptr;
  status["nextWindow"] = report.next_window ? json::value(format_whole_seconds(*report.next_window)) : nullptr;
  const bool is_halted = report.phase == PoolReport::Phase::Halted;
  json::array& conditions = status["conditions"].emplace_array();
  conditions.emplace_back(kube::encode_condition(JsonView(before), "Complete",
                                                 report.phase == PoolReport::Phase::Complete, phase,
                                                 progress + " nodes are done", now));
  conditions.emplace_back(kube::encode_condition(JsonView(before), "Halted", is_halted,
                                                 is_halted ? "TooManyFailures" : phase, is_halted ? hold->message : "",
                                                 now));
  auto call = kube::patch_status(path_of(maintenance), JsonView(before), status);
  // A namesake that was made meanwhile must not be told that it is complete.
  if (call) {
    json::object patch;
    patch["metadata"].emplace_object()["resourceVersion"] = maintenance.resource_version;
    patch["status"] = std::move(status);
    call->body = to_json(patch);
  }
  return call;
}

}  // namespace lifeboat::store

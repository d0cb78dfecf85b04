#include <algorithm>

#include "core/maintenance/pool_health.hpp"
#include "core/operation/operation_change.hpp"
#include "kube/requests.hpp"
#include "net/url.hpp"
#include "store/custom_resources.hpp"
#include "store/eviction.hpp"
#include "store/formats.hpp"
#include "store/objects.hpp"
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
  reader.require(std::ranges::count(maintenance.steps, StepKind::Fence, &Step::kind) == 0,
                 "fence is only for a RepairPolicy");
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
  maintenance.soak = reader.duration(spec, "soak").value_or(0s);
  const std::string order = spec["controlPlane"].text();
  reader.require(!spec["controlPlane"].exists() || order == "First" || order == "Last",
                 "controlPlane is neither First nor Last");
  maintenance.takes_control_plane_first = order == "First";
  FieldCodec::read(spec["makeRoom"], maintenance.makes_room);
  FieldCodec::read(spec["replaceFirst"], maintenance.replaces_first);
  maintenance.paused = spec["paused"].is_true();
  maintenance.force = spec["force"].is_true();
  maintenance.spec_error = reader.spec_error();
}

// Release 0.2 stored only how many machines it had replaced. The last of those may still be awaited.
void migrate_replaced(Maintenance& maintenance, std::size_t count) {
  const auto name_of = [](std::size_t number) { return fmt::format("(replaced-{})", number); };
  for (std::size_t number = 1; number < count; ++number) {
    maintenance.records.done.insert(name_of(number));
  }
  maintenance.records.open.push_back({.name = name_of(count),
                                      .operation = {.kind = Operation::Kind::Maintenance,
                                                    .phase = Operation::Phase::Returning,
                                                    .began = maintenance.created,
                                                    .step = StepAttempt{.name = "Replace", .is_taken = true},
                                                    .return_timeout = maintenance.return_timeout}});
}

void read_records(JsonView status, Maintenance& maintenance) {
  constexpr std::size_t largest_cluster = 100'000;
  NodeRecords& records = maintenance.records;
  FieldCodec::read(status["nodeRecords"], records.open);
  std::ranges::move(status["doneNodes"].texts(), std::inserter(records.done, records.done.end()));
  records.last_done = status["lastDone"].time();
  maintenance.last_progress = status["lastProgress"].time();
  maintenance.lacks_records = status["phase"].exists() && !status["nodeRecords"].exists();
  maintenance.has_outdated_crd = maintenance.lacks_records && condition_in(status["conditions"], "Stalled").exists();
  if (const std::size_t done = count_or_zero(status["done"]);
      maintenance.lacks_records && maintenance.replaces() && !maintenance.is_standing() && done > 0) {
    migrate_replaced(maintenance, std::min(done, largest_cluster));
  }
}

json::value encode_records(std::vector<NodeRecord> records) {
  return parse_json(FieldCodec::write(records)).value_or(nullptr);
}

json::value time_or_null(std::optional<Time> time) { return time ? json::value(format_time(*time)) : nullptr; }

// A namesake that was made meanwhile must not be told that it is complete, nor a person's skip be overwritten.
kube::Call patch_status_of(const Maintenance& maintenance, json::object status) {
  json::object patch = nested({"metadata", "resourceVersion"}, json::value(maintenance.resource_version));
  patch["status"] = std::move(status);
  return kube::merge_patch(path_of(maintenance) + "/status", patch);
}

json::array encode_conditions(const PoolReport& report, JsonView before, Time now) {
  const std::string_view phase = name_in(pool_phase_names, report.phase);
  const auto encode = [&](std::string_view type, std::string_view reason, const std::string& problem) {
    return kube::encode_condition(before, type, !problem.empty(), problem.empty() ? phase : reason,
                                  excerpt(problem, 1000), now);
  };
  return {kube::encode_condition(before, "Complete", report.phase == PoolReport::Phase::Complete, phase,
                                 describe_progress(report), now),
          encode("Halted", "TooManyFailures", describe_halt(report)),
          encode("Stalled", "NoProgress", describe_stall(report)),
          encode("Overdue", "ConditionPersists", describe_overdue(report))};
}

json::array encode_nodes(const std::vector<const Node*>& nodes, const PoolReport& report, bool have_failed) {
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
  for (const GoneNode& gone : report.records.gone) {
    if (gone.state != GoneNode::State::Skipped && (gone.state == GoneNode::State::Failed) == have_failed &&
        entries.size() < max_nodes_in_status) {
      entries.push_back(json::object{{"name", gone.name},
                                     {"phase", have_failed ? "Failed" : "Gone"},
                                     {"since", format_whole_seconds(gone.since)},
                                     {"message", excerpt(gone.message, 600)}});
    }
  }
  return entries;
}

}  // namespace

void fields(FieldCodec& field, NodeRecord& record) {
  field("name", record.name);
  field("nodeUID", record.node_uid);
  field("providerID", record.provider_id);
  field("owner", record.owner);
  field("controlPlane", record.is_control_plane);
  field("gone", record.gone);
  field("settling", record.settling);
  field("operation", record.operation);
}

Maintenance decode_maintenance(JsonView object) {
  const JsonView metadata = object["metadata"];
  const JsonView status = object["status"];
  Maintenance maintenance =
      kube::with_metadata(object, Maintenance{.reason = excerpt(metadata["annotations"][reason_key].text()),
                                              .is_complete = status["phase"].text() == "Complete",
                                              .status = to_json(status.copy())});
  // An edit is how a person says that a pool is meant to be smaller.
  if (status["observedGeneration"].integer() == maintenance.generation) {
    maintenance.pool_size = count_or_zero(status["poolSize"]);
    maintenance.nodes_counted = count_or_zero(status["nodes"]) + count_or_zero(status["left"]);
  }
  read_spec(object["spec"], maintenance);
  read_records(status, maintenance);
  return maintenance;
}

json::object maintenance_object(const Maintenance& maintenance) {
  const Share& limit = maintenance.max_unavailable;
  json::object spec{{"makeRoom", maintenance.makes_room.value_or(false)}};
  if (maintenance.replaces_first) {
    spec["replaceFirst"] = *maintenance.replaces_first;
  }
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

kube::Call skip_gone_node(const Maintenance& maintenance, const std::string& node_name, Time now) {
  std::vector<NodeRecord> records = maintenance.records.open;
  if (NodeRecord* record = find_by(records, node_name, &NodeRecord::name)) {
    record->operation = as_done(record->operation, now);
    record->operation.is_skipped = true;
  }
  return patch_status_of(maintenance, {{"nodeRecords", encode_records(std::move(records))}});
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
                      {"failed", report.count_failed()},
                      {"left", report.left},
                      {"waiting", report.due.size()},
                      {"poolSize", report.pool_size}};
  status["underWay"] = encode_nodes(report.under_way, report, false);
  status["failedNodes"] = encode_nodes(report.failed, report, true);
  status["warnings"] = to_array(report.warnings);
  status["nodeRecords"] = encode_records(report.records.records.open);
  status["doneNodes"] = to_array(report.records.records.done);
  status["lastDone"] = time_or_null(report.records.records.last_done);
  status["lastProgress"] = time_or_null(report.last_progress);
  status["reason"] = hold ? json::value(name_of(hold->reason)) : nullptr;
  status["message"] = hold ? json::value(excerpt(hold->message, 1000)) : nullptr;
  status["nextWindow"] = report.next_window ? json::value(format_whole_seconds(*report.next_window)) : nullptr;
  status["conditions"] = encode_conditions(report, JsonView(before), now);

  // The names of the nodes that are done can be most of it.
  json::object changes;
  for (auto& field : status) {
    if (JsonView(before)[field.key()].copy() != field.value()) {
      changes[field.key()] = std::move(field.value());
    }
  }
  return changes.empty() ? std::nullopt : std::optional(patch_status_of(maintenance, std::move(changes)));
}

}  // namespace lifeboat::store

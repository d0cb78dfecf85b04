#include "store/settling_format.hpp"

#include "core/model/record.hpp"
#include "store/stored_fields.hpp"

namespace lifeboat::store {

Settling decode_settling(JsonView object) {
  Settling settling{.drain_began = object["drainStarted"].time(),
                    .timeout = parse_duration(object["timeout"].text()).value_or(0s),
                    .is_followed = object["followed"].is_true(),
                    .awaits_reboot = object["afterReboot"].is_true(),
                    .since = object["since"].time(),
                    .has_timed_out = object["timedOut"].is_true(),
                    .as_of = object["asOf"].time()};
  for (const JsonView each : object["workloads"].items()) {
    if (settling.workloads.size() < max_workloads) {
      settling.workloads.push_back(
          {.id = {each["namespace"].text(), each["apiVersion"].text(), each["kind"].text(), each["name"].text()},
           .pods = each["pods"].integer().value_or(0),
           .ready_before = each["readyBefore"].integer()});
    }
  }
  for (const JsonView each : object["awaited"].items()) {
    if (settling.awaited.size() < max_listed) {
      settling.awaited.push_back({each["workload"].text(), each["ready"].integer().value_or(0),
                                  each["needed"].integer().value_or(0), each["why"].text()});
    }
  }
  return settling.workloads.empty() ? Settling{} : settling;
}

json::array awaited_json(const std::vector<AwaitedWorkload>& awaited) {
  json::array list;
  for (const auto& [workload, ready, needed, why] : awaited) {
    list.push_back(json::object{{"workload", workload}, {"ready", ready}, {"needed", needed}, {"why", why}});
  }
  return list;
}

std::string encode_settling(const Settling& settling) {
  if (settling.workloads.empty()) {
    return "";
  }
  json::array workloads;
  for (const auto& [id, pods, ready_before] : settling.workloads) {
    json::object entry{{"namespace", id.namespace_name},
                       {"apiVersion", id.api_version},
                       {"kind", id.kind},
                       {"name", id.name},
                       {"pods", pods}};
    if (ready_before) {
      entry["readyBefore"] = *ready_before;
    }
    workloads.push_back(std::move(entry));
  }
  stored_fields::Writer writer("");
  writer.list("workloads", workloads);
  writer.time("drainStarted", settling.drain_began);
  writer.duration("timeout", settling.timeout);
  writer.flag("followed", settling.is_followed);
  writer.flag("afterReboot", settling.awaits_reboot);
  writer.time("since", settling.since);
  writer.flag("timedOut", settling.has_timed_out);
  writer.list("awaited", awaited_json(settling.awaited));
  writer.time("asOf", settling.as_of);
  return writer.finish();
}

std::optional<SettlingDrain> decode_settling_drain(JsonView object) {
  SettlingDrain settling_drain{.node_name = object["node"].text(),
                               .group = object["group"].text(),
                               .is_control_plane = object["controlPlane"].is_true(),
                               .settling = decode_settling(object)};
  return settling_drain.settling.workloads.empty() ? std::nullopt : std::optional(std::move(settling_drain));
}

std::string encode_settling_drain(const SettlingDrain& settling_drain) {
  stored_fields::Writer writer(encode_settling(settling_drain.settling));
  writer.text("node", settling_drain.node_name);
  writer.text("group", settling_drain.group);
  writer.flag("controlPlane", settling_drain.is_control_plane);
  return writer.finish();
}

}  // namespace lifeboat::store

#include "store/evacuation.hpp"

#include "store/history_format.hpp"

namespace lifeboat::store {
namespace {

constexpr kube::Priority last_of_all{.purpose = kube::Purpose::Idle};

std::string evacuation_path(const std::string& name) {
  return fmt::format("{}/{}", evacuations_path, net::url_encode(name));
}

kube::Call patch_spec(const std::string& name, const std::string& spec) {
  return {.method = "PATCH",
          .path = evacuation_path(name),
          .body = fmt::format(R"({{"spec":{}}})", spec),
          .content_type = kube::content_type::merge_patch,
          .priority = last_of_all};
}

}  // namespace

Evacuation decode_evacuation(JsonView object) {
  const JsonView spec = object["spec"];
  Evacuation evacuation{
      .name = object["metadata"]["name"].text(),
      .node = spec["node"].text(),
      .node_uid = spec["nodeUID"].text(),
      .group = spec["group"].text(),
      .instance = spec["instance"].text(),
      .history = decode_history(spec),
      .deadline = spec["deadline"].time(),
      .pods_left = static_cast<std::size_t>(std::max<std::int64_t>(spec["podsLeft"].integer().value_or(0), 0)),
      .fate = spec["nodeFate"].text(),
      .ended = spec["ended"].time()};
  for (const JsonView each : spec["causes"].items()) {
    evacuation.causes.push_back({.notice = each["notice"].text(),
                                 .kind = each["kind"].text(),
                                 .source = each["source"].text(),
                                 .description = each["description"].text(),
                                 .seen = each["seen"].time().value_or(Time{}),
                                 .ended_as = each["endedAs"].text()});
  }
  return evacuation;
}

std::string spec_of(const Evacuation& evacuation) {
  json::array causes;
  for (const EvacuationCause& each : evacuation.causes) {
    causes.push_back(json::object{{"notice", each.notice},
                                  {"kind", each.kind},
                                  {"source", each.source},
                                  {"description", each.description},
                                  {"seen", format_time(each.seen)},
                                  {"endedAs", each.ended_as}});
  }
  stored_fields::Writer writer("");
  writer.text("node", evacuation.node);
  writer.text("nodeUID", evacuation.node_uid);
  writer.text("group", evacuation.group);
  writer.text("instance", evacuation.instance);
  writer.list("causes", causes);
  writer.text("outcome", evacuation.outcome());
  writer.time("deadline", evacuation.deadline);
  writer.nested("podsLeftWell", std::to_string(evacuation.count_left_well()));
  writer.nested("podsHurt", std::to_string(evacuation.history.count_hurt()));
  writer.nested("podsLeft", std::to_string(evacuation.pods_left));
  writer.text("nodeFate", evacuation.fate);
  writer.time("ended", evacuation.ended);
  return evacuation.history.began() ? encode_history(writer, evacuation.history) : writer.finish();
}

kube::Call create_evacuation(const Evacuation& evacuation) {
  return {.method = "POST",
          .path = std::string(evacuations_path),
          .body = fmt::format(R"({{"apiVersion":"lifeboat.sh/v1alpha1","kind":"Evacuation","metadata":{},"spec":{}}})",
                              to_json(json::object{{"name", evacuation.name}}), spec_of(evacuation)),
          .priority = last_of_all,
          .is_idempotent = true};
}

kube::Call update_evacuation(const Evacuation& evacuation) { return patch_spec(evacuation.name, spec_of(evacuation)); }

kube::Call end_evacuation(const std::string& name, std::string_view fate, Time now) {
  return patch_spec(name, to_json(json::object{{"nodeFate", fate}, {"ended", format_time(now)}}));
}

kube::Call delete_evacuation(const std::string& name) {
  return {.method = "DELETE", .path = evacuation_path(name), .priority = last_of_all};
}

}  // namespace lifeboat::store

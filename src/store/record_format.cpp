#include "store/record_format.hpp"

#include "store/annotations.hpp"
#include "store/history_format.hpp"
#include "store/objects.hpp"
#include "store/settling_format.hpp"

namespace lifeboat::store {
namespace {

using stored_fields::Reader;
using stored_fields::Writer;

std::optional<std::size_t> count_in(JsonView number) {
  return number.integer() >= 0 ? std::optional(static_cast<std::size_t>(*number.integer())) : std::nullopt;
}

std::optional<Seconds> seconds_in(JsonView number) {
  return number.integer() >= 0 ? std::optional(std::min(Seconds{*number.integer()}, longest_duration)) : std::nullopt;
}

std::optional<Deadline> deadline_in(JsonView time, JsonView is_known) {
  return time.time() ? std::optional(Deadline{.time = *time.time(), .is_known = is_known.is_true()}) : std::nullopt;
}

void write_deadline(Writer& writer, const std::string& key, const std::optional<Deadline>& deadline) {
  writer.time(key, deadline ? std::optional(deadline->time) : std::nullopt);
  writer.flag(key + "Known", deadline && deadline->is_known);
}

AtDeadline parse_at_deadline(std::string_view name) {
  return parse_in<AtDeadline>(at_deadline_names, name).value_or(AtDeadline::Wait);
}

std::vector<PodRule> decode_pod_rules(JsonView list) {
  std::vector<PodRule> rules;
  for (const JsonView each : list.items()) {
    rules.push_back({.origin = each["origin"].text(),
                     .pods = decode_selector(each["pods"]),
                     .namespaces = decode_selector(each["namespaces"]),
                     .behavior = parse_in<Behavior>(behavior_names, each["behavior"].text()).value_or(Behavior::Wait),
                     .order = each["order"].integer()});
  }
  return rules;
}

// All of a Node's annotations share 256 KiB. Rules that are too long are known only to the evacuator that read them.
std::string encode_pod_rules(const std::vector<PodRule>& rules) {
  constexpr std::size_t max_bytes = 64UZ << 10U;
  json::array list;
  for (const PodRule& each : rules) {
    list.push_back(json::object{{"origin", each.origin},
                                {"pods", selector_object(each.pods)},
                                {"namespaces", selector_object(each.namespaces)},
                                {"behavior", name_in(behavior_names, each.behavior)},
                                {"order", each.order ? json::value(*each.order) : nullptr}});
  }
  const std::string text = to_json(list);
  return rules.empty() || text.size() > max_bytes ? "" : text;
}

DrainRules decode_rules(JsonView rules) {
  const std::string effect = rules["taintEffect"].text();
  return {.pod_grace = seconds_in(rules["podGrace"]),
          .replace_first = rules["replaceFirst"].is_true(),
          .waits_for_daemons = rules["waitsForDaemonSets"].is_true(),
          .waits_for_local_data = rules["waitsForLocalData"].is_true(),
          .skip_wait = seconds_in(rules["skipWaitForDelete"]).value_or(0s),
          .volume_detach_timeout = parse_duration(rules["volumeDetachTimeout"].text()).value_or(0s),
          .load_balancer_drain_time = parse_duration(rules["loadBalancerDrainTime"].text()).value_or(0s),
          .taint_node = !effect.empty(),
          .taint_effect = effect,
          .exclude_from_load_balancers = rules["excludeFromLoadBalancers"].is_true(),
          .out_of_service_taint = rules["outOfServiceTaint"].is_true(),
          .make_room = rules["makeRoom"].is_true(),
          .settle_timeout = parse_duration(rules["settleTimeout"].text()).value_or(0s),
          .by_selector = decode_pod_rules(rules["bySelector"])};
}

std::string encode_rules(Writer writer, const DrainRules& rules) {
  writer.seconds("podGrace", rules.pod_grace);
  writer.flag("replaceFirst", rules.replace_first);
  writer.flag("waitsForDaemonSets", rules.waits_for_daemons);
  writer.flag("waitsForLocalData", rules.waits_for_local_data);
  writer.count("skipWaitForDelete", static_cast<std::size_t>(rules.skip_wait.count()));
  writer.duration("volumeDetachTimeout", rules.volume_detach_timeout);
  writer.duration("loadBalancerDrainTime", rules.load_balancer_drain_time);
  writer.text("taintEffect", rules.taint_node ? rules.taint_effect : "");
  writer.flag("excludeFromLoadBalancers", rules.exclude_from_load_balancers);
  writer.flag("outOfServiceTaint", rules.out_of_service_taint);
  writer.flag("makeRoom", rules.make_room);
  writer.duration("settleTimeout", rules.settle_timeout);
  writer.nested("bySelector", encode_pod_rules(rules.by_selector));
  return writer.finish();
}

std::string encode_causes(const std::vector<Cause>& causes) {
  std::vector<std::string> entries;
  for (const Cause& cause : causes) {
    Writer writer(cause.stored);
    writer.text("notice", cause.notice);
    writer.text("action", name_of(cause.action));
    writer.text("atDeadline", name_in(at_deadline_names, cause.at_deadline));
    write_deadline(writer, "fallbackDeadline", cause.fallback_deadline);
    writer.time("fallbackExpiry", cause.fallback_expiry);
    writer.time("spentDeadline", cause.spent_deadline);
    entries.push_back(writer.finish());
  }
  return entries.empty() ? "" : "[" + join(entries, ",") + "]";
}

std::optional<Terms> decode_terms(JsonView object) {
  if (!object.is_object()) {
    return std::nullopt;
  }
  Terms terms{.resolved_by = object["settledBy"].text(),
              .rules = decode_rules(object["rules"]),
              .action = parse_action(object["action"].text()).value_or(Action::None),
              .deadline = deadline_in(object["deadline"], object["deadlineKnown"]),
              .at_deadline = parse_at_deadline(object["atDeadline"].text()),
              .pod_grace = seconds_in(object["podGrace"]),
              .replace_first = object["replaceFirst"].is_true(),
              .make_room = object["makeRoom"].is_true()};
  for (const JsonView each : object["causes"].items()) {
    if (const auto action = parse_action(each["action"].text()); action >= Action::Cordon) {
      terms.causes.push_back({.notice = each["notice"].text(),
                              .action = *action,
                              .at_deadline = parse_at_deadline(each["atDeadline"].text()),
                              .fallback_deadline = deadline_in(each["fallbackDeadline"], each["fallbackDeadlineKnown"]),
                              .fallback_expiry = each["fallbackExpiry"].time(),
                              .spent_deadline = each["spentDeadline"].time(),
                              .stored = to_json(each.copy())});
    }
  }
  return terms;
}

std::string encode_terms(Writer writer, const Terms& terms) {
  writer.text("action", name_of(terms.action));
  write_deadline(writer, "deadline", terms.deadline);
  writer.text("atDeadline", name_in(at_deadline_names, terms.at_deadline));
  writer.seconds("podGrace", terms.pod_grace);
  writer.flag("replaceFirst", terms.replace_first);
  writer.flag("makeRoom", terms.make_room);
  writer.text("settledBy", terms.resolved_by);
  writer.nested("rules", encode_rules(writer.inner("rules"), terms.rules));
  writer.nested("causes", encode_causes(terms.causes));
  return writer.finish();
}

std::optional<NodeOwner> decode_claim(JsonView object) {
  const auto evacuator = decode_evacuator(object);
  return evacuator ? std::optional(NodeOwner{
                         .evacuator = *evacuator, .pod = object["pod"].text(), .has_left = object["left"].is_true()})
                   : std::nullopt;
}

std::string encode_claim(Writer stored, const NodeOwner& claim) {
  Writer writer = write_evacuator(std::move(stored), claim.evacuator);
  writer.text("pod", claim.pod);
  writer.flag("left", claim.has_left);
  return writer.finish();
}

Remaining decode_remaining(JsonView object) {
  Remaining remaining{.pods = count_in(object["pods"]),
                      .more_blockers = count_in(object["moreBlockers"]).value_or(0),
                      .awaited = parse_in<Awaited>(awaited_names, object["awaited"].text()).value_or(Awaited::Nothing),
                      .volumes = object["volumes"].texts(),
                      .more_volumes = count_in(object["moreVolumes"]).value_or(0),
                      .awaited_until = object["until"].time(),
                      .is_stalled = object["stalled"].is_true()};
  for (const JsonView each : object["blockers"].items()) {
    if (remaining.blockers.size() < max_listed) {
      remaining.blockers.push_back(
          {.pod = each["pod"].text(),
           .reason = parse_in<BlockReason>(block_reason_names, each["reason"].text()).value_or(BlockReason::Other),
           .why = each["message"].text(),
           .since = each["since"].time().value_or(Time{})});
    }
  }
  return remaining;
}

// It is replaced whole, since each write is news of a different moment.
std::string encode_remaining(const Remaining& remaining, std::optional<Time> as_of) {
  json::array blockers;
  for (const Blocker& each : remaining.blockers) {
    blockers.push_back(json::object{{"pod", each.pod},
                                    {"reason", name_in(block_reason_names, each.reason)},
                                    {"message", each.why},
                                    {"since", format_time(each.since)}});
  }
  Writer writer("");
  writer.time("asOf", as_of);
  writer.nested("pods", remaining.pods ? std::to_string(*remaining.pods) : "");
  writer.list("blockers", blockers);
  writer.count("moreBlockers", remaining.more_blockers);
  writer.text("awaited", name_in(awaited_names, remaining.awaited));
  writer.list("volumes", json::array(remaining.volumes.begin(), remaining.volumes.end()));
  writer.count("moreVolumes", remaining.more_volumes);
  writer.time("until", remaining.awaited_until);
  writer.flag("stalled", remaining.is_stalled);
  return writer.finish();
}

}  // namespace

std::optional<EvacuatorId> decode_evacuator(JsonView object) {
  const auto role = parse_in<Role>(role_names, object["role"].text());
  if (!role) {
    return std::nullopt;
  }
  return EvacuatorId{
      .role = *role, .name = excerpt(object["name"].text(), 512), .holds_lease = object["lease"].is_true()};
}

Writer write_evacuator(Writer writer, const EvacuatorId& evacuator) {
  writer.text("role", name_in(role_names, evacuator.role));
  writer.text("name", evacuator.name);
  writer.flag("lease", evacuator.holds_lease);
  return writer;
}

std::expected<Record, Unreadable> decode_record(const std::string& stored) {
  Reader reader(std::string(record_key), stored);
  const JsonView object = reader.lenient();
  Record record{.notices = reader.list("notices").texts(),
                .cordoned = reader.flag("cordoned"),
                .excluded_from_load_balancers = reader.flag("excludedFromLoadBalancers"),
                .labelled_for_reboot = reader.flag("labelledForReboot"),
                .machine_off = reader.flag("machineOff"),
                .conditions = object["conditions"].texts(),
                .progress = {.started = reader.time("drainStarted"),
                             .pods_gone = reader.time("podsGone"),
                             .finished = reader.time("drainFinished"),
                             .deadline_missed = reader.flag("deadlineMissed")},
                .claim = decode_claim(object["evacuator"]),
                .terms = decode_terms(object["terms"]),
                .stage = parse_in<Stage>(stage_names, object["stage"].text()),
                .remaining = decode_remaining(object["remaining"]),
                .remaining_as_of = object["remaining"]["asOf"].time(),
                .settling = decode_settling(object["settling"]),
                .has_annotated_pods = object["toldPods"].is_true(),
                .history = decode_history(object["account"]),
                .stored = stored};
  for (const JsonView taint : reader.list("taints").items()) {
    record.taints.push_back({.key = taint["key"].text(), .effect = taint["effect"].text()});
  }
  return reader.result(std::move(record));
}

std::string encode_record(const Record& record) {
  json::array taints;
  for (const Taint& taint : record.taints) {
    taints.push_back(json::object{{"key", taint.key}, {"effect", taint.effect}});
  }
  Writer writer(record.stored);
  writer.version();
  writer.list("notices", json::array(record.notices.begin(), record.notices.end()));
  writer.flag("cordoned", record.cordoned);
  writer.flag("excludedFromLoadBalancers", record.excluded_from_load_balancers);
  writer.flag("labelledForReboot", record.labelled_for_reboot);
  writer.list("taints", taints);
  writer.flag("machineOff", record.machine_off);
  writer.list("conditions", json::array(record.conditions.begin(), record.conditions.end()));
  writer.time("drainStarted", record.progress.started);
  writer.time("podsGone", record.progress.pods_gone);
  writer.time("drainFinished", record.progress.finished);
  writer.flag("deadlineMissed", record.progress.deadline_missed);
  writer.nested("evacuator", record.claim ? encode_claim(writer.inner("evacuator"), *record.claim) : "");
  writer.nested("terms", record.terms ? encode_terms(writer.inner("terms"), *record.terms) : "");
  writer.text("stage", record.stage ? name_in(stage_names, *record.stage) : "");
  writer.nested("remaining", encode_remaining(record.remaining, record.remaining_as_of));
  writer.nested("settling", encode_settling(record.settling));
  writer.flag("toldPods", record.has_annotated_pods);
  writer.nested("account", encode_history(writer.inner("account"), record.history));
  return writer.finish();
}

}  // namespace lifeboat::store

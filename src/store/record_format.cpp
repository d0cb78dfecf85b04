#include "store/formats.hpp"

// The record, lifeboat.sh/evacuation. Only the marks and the milestones are read strictly: damage to the terms must not
// cost the list of what to undo. A nested field that cannot be read counts as the milder choice.
namespace lifeboat::store {

namespace {

void deadline_fields(FieldCodec& field, const std::string& key, std::optional<Deadline>& stored) {
  if (field.is_reading() && !field[key].time()) {
    return;
  }
  field.inlined(key, stored, [&](Deadline& deadline) {
    field(key, deadline.time);
    field(key + "Known", deadline.is_known);
  });
}

}  // namespace

// NOLINTBEGIN(misc-use-anonymous-namespace): the codec finds these by their arguments, and would not in there.
static void fields(FieldCodec& field, PodRule& rule) {
  if (field.is_reading()) {
    rule.behavior = Behavior::Wait;
  }
  field("origin", rule.origin);
  field("pods", rule.pods, {.always = true});
  field("namespaces", rule.namespaces, {.always = true});
  field("behavior", rule.behavior);
  field("order", rule.order, {.always = true});
  rule.source = rule.origin.starts_with("DrainRule ") ? PodRule::Source::DrainRule : PodRule::Source::Platform;
}

static void fields(FieldCodec& field, DrainRules& rules) {
  // narrow_rules() keeps them far below this. If it could not, the cordon must still be stored.
  constexpr std::size_t max_rule_bytes = 64UZ << 10U;
  if (!rules.taint_node) {
    rules.taint_effect.clear();
  }
  if (!rules.by_selector.empty() && FieldCodec::write(rules.by_selector).size() > max_rule_bytes) {
    rules.by_selector.clear();
  }
  field("podGrace", rules.pod_grace);
  field("protectsWorkloads", rules.protects_workloads);
  field("replaceFirst", rules.replace_first);
  field("waitsForDaemonSets", rules.waits_for_daemons);
  field("waitsForLocalData", rules.waits_for_local_data);
  field("skipWaitForDelete", rules.skip_wait);
  field("volumeDetachTimeout", rules.volume_detach_timeout);
  field("loadBalancerDrainTime", rules.load_balancer_drain_time);
  field("taintEffect", rules.taint_effect);
  field("excludeFromLoadBalancers", rules.exclude_from_load_balancers);
  field("outOfServiceTaint", rules.out_of_service_taint);
  field("makeRoom", rules.make_room);
  field("settleTimeout", rules.settle_timeout);
  field("bySelector", rules.by_selector);
  rules.taint_node = !rules.taint_effect.empty();
}

static void fields(FieldCodec& field, Cause& cause) {
  field("notice", cause.notice);
  field("action", cause.action);
  field("atDeadline", cause.at_deadline);
  deadline_fields(field, "fallbackDeadline", cause.fallback_deadline);
  field("fallbackExpiry", cause.fallback_expiry);
  field("spentDeadline", cause.spent_deadline);
  cause.stored = to_json(field.object().copy());
}

static void fields(FieldCodec& field, Terms& terms) {
  field("action", terms.action);
  deadline_fields(field, "deadline", terms.deadline);
  field("atDeadline", terms.at_deadline);
  field("podGrace", terms.pod_grace);
  field("replaceFirst", terms.replace_first);
  field("makeRoom", terms.make_room);
  field("settledBy", terms.resolved_by);
  field("rules", terms.rules);
  field("causes", terms.causes);
  std::erase_if(terms.causes, [](const Cause& each) { return each.action < Action::Cordon; });
}

void fields(FieldCodec& field, EvacuatorId& evacuator) {
  field("role", evacuator.role);
  field("name", evacuator.name, {.limit = 512});
  field("lease", evacuator.holds_lease);
}

static void fields(FieldCodec& field, NodeOwner& claim) {
  fields(field, claim.evacuator);
  field("pod", claim.pod);
  field("left", claim.has_left);
}

static void fields(FieldCodec& field, Blocker& blocker) {
  field("pod", blocker.pod);
  field("reason", blocker.reason);
  field("message", blocker.why, {.always = true});
  field("since", blocker.since);
}

namespace {

// The record keeps the time of its news apart, so that news can be compared without it.
struct DatedRemaining {
  Remaining& remaining;
  std::optional<Time>& as_of;
};

void fields(FieldCodec& field, DatedRemaining& dated) {
  Remaining& remaining = dated.remaining;
  field("asOf", dated.as_of);
  field("pods", remaining.pods);
  field("blockers", remaining.blockers, {.limit = max_listed});
  field("moreBlockers", remaining.more_blockers);
  field("awaited", remaining.awaited);
  field("volumes", remaining.volumes);
  field("moreVolumes", remaining.more_volumes);
  field("until", remaining.awaited_until);
  field("stalled", remaining.is_stalled);
}

}  // namespace

static void fields(FieldCodec& field, Taint& taint) {
  field("key", taint.key);
  field("effect", taint.effect);
}

static void fields(FieldCodec& field, MovedWorkload& workload) {
  fields(field, workload.id);
  field("pods", workload.pods, {.always = true});
  field("readyBefore", workload.ready_before);
}

void fields(FieldCodec& field, AwaitedWorkload& awaited) {
  field("workload", awaited.workload, {.always = true});
  field("ready", awaited.ready, {.always = true});
  field("needed", awaited.needed, {.always = true});
  field("why", awaited.why, {.always = true});
}

void fields(FieldCodec& field, Settling& settling) {
  field("workloads", settling.workloads, {.limit = max_workloads});
  field("drainStarted", settling.drain_began);
  field("timeout", settling.timeout);
  field("followed", settling.is_followed);
  field("afterReboot", settling.awaits_reboot);
  field("since", settling.since);
  field("timedOut", settling.has_timed_out);
  field("awaited", settling.awaited, {.limit = max_listed});
  field("asOf", settling.as_of);
  if (settling.workloads.empty()) {
    field.discard(settling);
  }
}

void fields(FieldCodec& field, SettlingDrain& settling_drain) {
  fields(field, settling_drain.settling);
  field("node", settling_drain.node_name);
  field("group", settling_drain.group);
  field("controlPlane", settling_drain.is_control_plane);
  field("batch", settling_drain.batch);
}

void fields(FieldCodec& field, Record& record) {
  field("notices", record.notices);
  field("cordoned", record.cordoned);
  field("excludedFromLoadBalancers", record.excluded_from_load_balancers);
  field("labelledForReboot", record.labelled_for_reboot);
  field("taints", record.taints);
  field("machineOff", record.machine_off);
  field("annotations", record.annotations, {.lenient = true, .limit = 8});
  field("conditions", record.conditions, {.lenient = true});
  field("drainStarted", record.progress.started);
  field("podsGone", record.progress.pods_gone);
  field("drainFinished", record.progress.finished);
  field("deadlineMissed", record.progress.deadline_missed);
  field("evacuator", record.claim, {.lenient = true});
  field("terms", record.terms, {.lenient = true});
  field("stage", record.stage, {.lenient = true});
  DatedRemaining remaining{record.remaining, record.remaining_as_of};
  field("remaining", remaining, {.lenient = true});
  field("settling", record.settling, {.lenient = true});
  field("toldPods", record.has_annotated_pods, {.lenient = true});
  field("account", record.history, {.lenient = true});
  if (field.is_reading() && !parse_in<Role>(role_names, field["evacuator"]["role"].text())) {
    record.claim.reset();
  }
}

// NOLINTEND(misc-use-anonymous-namespace)

}  // namespace lifeboat::store

#include <algorithm>

#include "store/formats.hpp"

// A drain's history has the same fields in a record, on a notice and in an Evacuation's spec.
namespace lifeboat::store {
namespace {

using StageTimes = decltype(DrainHistory::reached);

// One entry of HurtPods, as it is stored.
struct StoredHurtPod {
  std::string namespace_name;
  std::string name;
  HurtPod pod;
};

void fields(FieldCodec& field, StoredHurtPod& entry) {
  std::vector<std::string> harms = entry.pod.names_of_harms();
  field("namespace", entry.namespace_name, {.always = true});
  field("name", entry.name, {.always = true});
  field("workload", entry.pod.workload, {.always = true});
  field("time", entry.pod.time);
  field("harms", harms, {.always = true});
  for (std::size_t index = 0; index < harm_names.size(); ++index) {
    entry.pod.harms.set(index, std::ranges::count(harms, harm_names.at(index)) > 0);
  }
  field("grace", entry.pod.grace, {.always = entry.pod.has(Harm::GraceCut)});
  field("fullGrace", entry.pod.full_grace, {.always = entry.pod.has(Harm::GraceCut)});
}

void history_fields(FieldCodec& field, DrainHistory& history) {
  std::vector<StoredHurtPod> hurt;
  for (const auto& [key, pod] : history.hurt) {
    hurt.push_back({key.substr(0, key.find('/')), key.substr(key.find('/') + 1), pod});
  }
  field("stages", history.reached);
  field("pods", history.pods);
  field("hurt", hurt);
  field("moreHurt", history.more_hurt);
  field("workloads", history.workloads, {.limit = max_workloads});
  field("steps", history.steps, {.limit = max_steps_noted});
  field("failure", history.failure, {.limit = 256});
  field("restoreReason", history.restore_reason, {.limit = 256});
  field("retryReason", history.retry_reason, {.limit = 256});
  field("deadlineMissed", history.deadline_missed);
  field("unsettled", history.is_unsettled);
  field("notices", history.notices);
  HurtPods pods;
  for (const StoredHurtPod& each : hurt) {
    pods[each.namespace_name + "/" + each.name] = each.pod;
  }
  history.add(pods);
}

}  // namespace

// NOLINTBEGIN(misc-use-anonymous-namespace): the codec finds these by their arguments, and would not in there.
static void fields(FieldCodec& field, StageTimes& reached) {
  for (std::size_t index = 0; index < stage_names.size(); ++index) {
    field(stage_names.at(index), reached.at(index));
  }
}

void fields(FieldCodec& field, WorkloadId& id) {
  field("namespace", id.namespace_name, {.limit = 256});
  field("apiVersion", id.api_version, {.limit = 320});
  field("kind", id.kind, {.limit = 256});
  field("name", id.name, {.limit = 256});
}

static void fields(FieldCodec& field, WorkloadHistory& workload) {
  // It follows from the two times, and is stored for scripts.
  auto outage = workload.outage_began && workload.outage_ended
                    ? std::optional(std::chrono::ceil<Seconds>(*workload.outage_ended - *workload.outage_began))
                    : std::nullopt;
  fields(field, workload.id);
  field("pod", workload.pod, {.limit = 256});
  field("pods", workload.pods);
  field("readyPods", workload.ready_pods);
  field("moved", workload.moved);
  field("readyBefore", workload.ready_before);
  field("fewestReady", workload.fewest_ready);
  field("outageBegan", workload.outage_began);
  field("outageEnded", workload.outage_ended);
  field("outageSeconds", outage);
  field("gaveWay", workload.gave_way, {.limit = 320});
  field("jobFailed", workload.job_failed);
  field("hasEvent", workload.has_event);
  // A node writes its own record, and no sum of these may overflow.
  constexpr std::int64_t most = 1'000'000;
  for (std::int64_t* count : {&workload.pods, &workload.ready_pods, &workload.moved}) {
    *count = std::clamp<std::int64_t>(*count, 0, most);
  }
}

static void fields(FieldCodec& field, TakenStep& step) {
  field("name", step.name, {.limit = 64});
  field("time", step.time);
}

void fields(FieldCodec& field, DrainHistory& history) {
  history_fields(field, history);
  if (!history.began()) {
    field.discard(history);
  }
}

static void fields(FieldCodec& field, EvacuationCause& cause) {
  field("notice", cause.notice);
  field("kind", cause.kind);
  field("source", cause.source, {.always = true});
  field("description", cause.description, {.always = true});
  field("seen", cause.seen);
  field("endedAs", cause.ended_as, {.always = true});
}

void fields(FieldCodec& field, Evacuation& evacuation) {
  // These three follow from the others. They are stored for kubectl's columns and for scripts.
  std::string outcome(evacuation.outcome());
  std::size_t left_well = evacuation.count_left_well();
  std::size_t hurt = evacuation.history.count_hurt();
  field("node", evacuation.node);
  field("nodeUID", evacuation.node_uid);
  field("group", evacuation.group);
  field("instance", evacuation.instance);
  field("drainer", evacuation.drainer);
  field("causes", evacuation.causes);
  field("outcome", outcome);
  field("deadline", evacuation.deadline);
  field("podsLeftWell", left_well, {.always = true});
  field("podsHurt", hurt, {.always = true});
  field("podsLeft", evacuation.pods_left, {.always = true});
  field("nodeFate", evacuation.fate);
  field("ended", evacuation.ended);
  history_fields(field, evacuation.history);
}

// NOLINTEND(misc-use-anonymous-namespace)

}  // namespace lifeboat::store

#include "dossiers.hpp"

namespace lifeboat::simulation {
namespace {

constexpr Duration drain_timeout_when_not_ready = 10min;

bool is_unhealthy(const Object& node) {
  return node.status_of("Ready") == "Unknown" || node.status_of("KernelReady") == "False";
}

}  // namespace

std::vector<StoredNotice> notices_on(const Object& node) {
  std::vector<StoredNotice> notices;
  for (const std::string_view key : node["metadata"]["annotations"].keys()) {
    if (key.starts_with("notice.lifeboat.sh/")) {
      const json::value document = parse_json(node.annotation(key).text()).value();
      const JsonView notice(document);
      notices.push_back({.event = notice["source"].text() + " " + notice["id"].text(),
                         .kind = notice["kind"].text(),
                         .action = notice["action"].text(),
                         .done_reason = notice["doneReason"].text(),
                         .deadline = notice["deadline"].time(),
                         .is_active = !notice["done"].exists()});
    }
  }
  return notices;
}

bool is_skipped(const Object& pod) {
  const auto owners = pod["metadata"]["ownerReferences"].items();
  const bool is_daemon = !owners.empty() && owners.front()["kind"].text() == "DaemonSet";
  return wish_of(pod) == "skip" || is_placeholder(pod) ||
         (is_daemon && pod.annotation("lifeboat.sh/drain-order").text().empty());
}

bool is_protected(const Object& pod) {
  return pod.label("app").text() == "bare" && !pod.annotation(safe_to_evict).exists();
}

const Dossier& Dossiers::of(const std::string& node) const {
  static const Dossier blank;
  const auto found = dossiers_.find(node);
  return found == dossiers_.end() ? blank : found->second;
}

void Dossiers::note_state(Time& last, bool holds) const {
  last = holds ? Time::max() : std::min(last, timeline_->now());
}

void Dossiers::note(const Change& change) {
  const Object& object = change.after ? change.after : change.before;
  if (change.kind == "pods") {
    Dossier& dossier = dossiers_[object.node_name()];
    dossier.last_pod_change = change.time;
    if (!change.after || (change.after.is_deleted() && !change.before.is_deleted())) {
      dossier.last_pod_leaving = change.time;
    }
  }
  const bool is_drained_for =
      change.kind == "machines" || (change.kind == "nodes" && scenario_->has_flag("--drain-on-node-deletion"));
  if (is_drained_for && change.after.is_deleted() && !change.before.is_deleted()) {
    const auto timeout = change.kind == "machines" ? scenario_->machine_drain_timeout : std::nullopt;
    facts_->causes.push_back({.node = object.name(),
                              .kind = "MachineDeletion",
                              .since = change.time,
                              .deadline = timeout ? std::optional(change.time + *timeout) : std::nullopt});
  }
  if (change.kind == "nodes") {
    Dossier& dossier = dossiers_[object.name()];
    note_notices(change.after, dossier);
    if (!change.after) {
      dossier.has_ended.clear();
    }
    note_state(dossier.last_unreachable, change.after.status_of("Ready") == "Unknown");
    note_state(dossier.last_unhealthy, is_unhealthy(change.after));
    note_state(dossier.last_healthy, !is_unhealthy(change.after));
    note_state(dossier.last_cordoned, change.after["spec"]["unschedulable"].is_true());
    if (scenario_->repair) {
      note_health(change.after, dossier);
    }
  }
}

void Dossiers::note_notices(const Object& node, Dossier& dossier) {
  for (auto& [kind, last] : dossier.last_active) {
    note_state(last, false);
  }
  const std::vector<StoredNotice> notices = notices_on(node);
  const bool drains =
      std::ranges::any_of(notices, [](const auto& each) { return each.is_active && each.action == "Drain"; });
  dossier.draining_since = drains ? std::optional(dossier.draining_since.value_or(timeline_->now())) : std::nullopt;
  for (const StoredNotice& notice : notices) {
    dossier.has_ended[notice.event] = !notice.is_active;
    if (notice.is_active) {
      note_state(dossier.last_active[notice.kind], true);
      dossier.active_since.try_emplace(notice.kind, timeline_->now());
    }
  }
  std::erase_if(dossier.active_since,
                [&](const auto& each) { return dossier.last_active.at(each.first) != Time::max(); });
}

void Dossiers::note_health(const Object& node, Dossier& dossier) {
  const RepairRules& rules = *scenario_->repair;
  if (is_unhealthy(node) && dossier.repair == nullptr) {
    const Time due = std::chrono::floor<Seconds>(timeline_->now()) + rules.toleration;
    dossier.repair = &facts_->causes.emplace_back(Cause{.node = node.name(), .kind = "Repair", .since = due});
  }
  if (Cause* cause = dossier.repair) {
    if (rules.drain_timeout || node.status_of("Ready") == "Unknown") {
      cause->deadline = cause->since + rules.drain_timeout.value_or(drain_timeout_when_not_ready);
    }
    cause->ended = is_unhealthy(node) ? std::nullopt : std::optional(cause->ended.value_or(timeline_->now()));
  }
  const auto unhealthy =
      std::ranges::count_if(store_->all("nodes"), [](const auto& entry) { return is_unhealthy(entry.second); });
  note_state(last_within_max_unhealthy_, unhealthy <= rules.max_unhealthy);
}

std::vector<const Cause*> Dossiers::standing_causes(const std::string& node) const {
  const Dossier& dossier = of(node);
  std::vector<const Cause*> standing;
  for (const Cause& cause : facts_->causes) {
    const auto active = dossier.last_active.find(cause.kind);
    const Time last =
        std::max(cause.ended.value_or(Time::max()), active == dossier.last_active.end() ? Time{} : active->second);
    if (cause.node == node && cause.since <= timeline_->now() + facts_->clock_error && last >= facts_->known_up_to()) {
      standing.push_back(&cause);
    }
  }
  return standing;
}

std::string Dossiers::pod_left_on(const std::string& node, bool for_reboot) const {
  // With no kubelet to confirm it, a pod counts as gone when its grace period is over.
  const bool was_unreachable = of(node).last_unreachable >= facts_->known_up_to();
  for (const auto& [name, pod] : store_->all("pods")) {
    const Time due = pod["metadata"]["deletionTimestamp"].time().value_or(Time::max());
    if (pod.node_name() == node && !is_skipped(pod) && !(for_reboot && is_protected(pod)) &&
        !(was_unreachable && due <= timeline_->now() + facts_->clock_error)) {
      return name;
    }
  }
  return "";
}

}  // namespace lifeboat::simulation

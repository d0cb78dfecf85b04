#include "checker.hpp"

#include <fmt/core.h>

#include "cluster.hpp"
#include "core/base/text.hpp"

namespace lifeboat::simulation {
namespace {

// The documented figures, stated again so that a change to the product's shows here.

constexpr Duration too_near_to_wait = 10min;
constexpr Duration unknown_node_wait = 20s;
constexpr Duration time_to_stall = 10min;

bool is_under_repair(const Object& node) {
  return std::ranges::any_of(notices_on(node),
                             [](const auto& each) { return each.is_active && each.kind == "Repair"; });
}

// A forged drain, repair or maintenance counts towards the limits on how many there are at a time, and the checker
// cannot tell it from one of Lifeboat's own. Every other complaint names the node that was harmed.
bool is_forgers_own_doing(const std::string& node, std::string_view complaint) {
  return !node.empty() && (complaint.contains(node) || complaint.contains(" nodes are ") ||
                           complaint.contains("drains that could wait"));
}

}  // namespace

void Checker::require(bool holds, int promise, std::string_view otherwise) {
  if (!holds && !breach_ && !is_forgers_own_doing(scenario_.forging_node, otherwise)) {
    breach_ = {.promise = promise, .time = timeline_.now(), .what = std::string(otherwise)};
  }
}

bool Checker::has_had_notice(const std::string& node, std::initializer_list<std::string_view> kinds) const {
  return std::ranges::any_of(dossiers_.standing_causes(node), [&](const Cause* cause) {
    const auto& last_active = dossiers_.of(node).last_active;
    return std::ranges::count(kinds, cause->kind) > 0 && last_active.contains(cause->kind) &&
           last_active.at(cause->kind) >= facts_.known_up_to();
  });
}

bool Checker::was_off(const std::string& node) const {
  return cloud_.instance_of(node).last_off >= facts_.known_up_to();
}

std::optional<Time> Checker::earliest_deadline(const std::string& node) const {
  const Instance& instance = cloud_.instance_of(node);
  // While its heartbeats work, a hook lasts to its limit. A full agent cannot know of it in time.
  const bool hook_lasts = instance.hook && scenario_.agents.empty() && facts_.has_been_quiet_for(30s) &&
                          timeline_.now() - facts_.last_auto_scaling_error > 1min;
  Earliest earliest;
  for (const Cause* cause : dossiers_.standing_causes(node)) {
    earliest.offer(hook_lasts && instance.hook->cause == cause
                       ? std::chrono::floor<Seconds>(instance.hook->started) + OpenHook::limit
                       : cause->deadline);
    if (was_off(node)) {
      earliest.offer(cause->since);
    }
  }
  return earliest.get();
}

void Checker::on_change(const Change& change) {
  const bool is_ours = !change.client.empty();
  const std::string name = (change.after ? change.after : change.before).name();
  if (is_ours && change.kind == "nodes") {
    check_notices(change);
    check_marks(change);
    check_repair_limits(change);
    note_late_scale_in(change);
  }
  if (is_ours && change.kind == "machines") {
    if (const bool is_ended = change.after.is_deleted() && !change.before.is_deleted();
        is_ended && has_had_notice(name, {"SpotInterruption"})) {
      check_replacement(cloud_.instance_of(name));
    } else if (is_ended) {
      on_instance_touched(cloud_.instance_of(name), true);
    }
    if (change.before.annotation(machine_hook).exists() && !change.after.annotation(machine_hook).exists()) {
      check_release(name, "its Machine is released", true);
    }
  }
  if (is_ours && change.kind == "jobs" && !change.before) {
    check_job(change);
  }
  if (!scenario_.maintenance.is_null()) {
    note_maintenance(change);
  }
  if (is_ours && !scenario_.maintenance.is_null()) {
    check_maintenance(change);
  }
  if (change.kind == "leases") {
    const std::string holder = change.after["spec"]["holderIdentity"].text();
    const bool is_unbroken =
        holder == change.before["spec"]["holderIdentity"].text() && change.time - lease_renewed_ <= longest_renewal_gap;
    leader_ = holder.substr(0, holder.find('_'));
    leader_since_ = is_unbroken ? leader_since_ : change.time;
    lease_renewed_ = change.time;
  }
  dossiers_.note(change);
  note_pods(change);
  note_workloads(change);
  if (change.kind == "nodes" && change.after) {
    note_pacing(change.after);
  }
}

void Checker::check_notices(const Change& change) {
  const std::string name = change.before.name();
  if (!change.after) {
    if (!cloud_.instance_of(name).is_ending()) {
      check_release(name, "it loses its finalizer", true);
    }
    return;
  }
  const auto notices = notices_on(change.after);
  const auto& has_ended = dossiers_.of(name).has_ended;
  for (const StoredNotice& notice : notices) {
    require(!notice.is_active || !has_ended.contains(notice.event) || !has_ended.at(notice.event), 1,
            fmt::format("{}'s notice \"{}\" had ended, and is back", name, notice.event));
  }
  for (const StoredNotice& notice : notices_on(change.before)) {
    // A Maintenance's operation stands in for its ended notice.
    require(notice.kind == "Maintenance" || std::ranges::count(notices, notice.event, &StoredNotice::event) == 1, 1,
            fmt::format("{}'s notice \"{}\" is dropped or doubled", name, notice.event));
  }
}

void Checker::check_marks(const Change& change) {
  constexpr std::string_view out_of_service = "node.kubernetes.io/out-of-service";
  const std::string name = change.before.name();
  if (change.after["spec"]["unschedulable"].is_true() && !change.before["spec"]["unschedulable"].is_true()) {
    require(!dossiers_.standing_causes(name).empty(), 4, name + " is cordoned for no cause");
  }
  if (change.after.has_taint(out_of_service) && !change.before.has_taint(out_of_service)) {
    require(was_off(name), 2, name + " is put out of service, which passes budgets, while its machine is on");
  }
}

void Checker::check_repair_limits(const Change& change) {
  if (!is_under_repair(change.after) || is_under_repair(change.before)) {
    return;
  }
  const auto repairs = std::ranges::count_if(store_.all("nodes"), [&](const auto& entry) {
    const Instance& instance = cloud_.instance_of(entry.first);
    const bool is_replaced_and_stopped = (instance.is_scaled_in || instance.is_ending()) && was_off(entry.first);
    const bool is_out_of_steps = entry.second.annotation("lifeboat.sh/repair").text().contains(R"("phase":"Failed")");
    return is_under_repair(entry.second) && !is_replaced_and_stopped && !is_out_of_steps;
  });
  require(repairs <= scenario_.repair->max_concurrent, 6, fmt::format("{} nodes are under repair", repairs));
  require(dossiers_.last_within_max_unhealthy() >= facts_.known_up_to(), 6,
          change.after.name() + "'s repair begins while too many nodes are unhealthy");
}

// Metadata gives no time for a scale-in, so an agent that was away when it began can only count from its return.
void Checker::note_late_scale_in(const Change& change) {
  const auto is_scaled_in = [](const Object& node) {
    return std::ranges::count(notices_on(node), "ASGLifecycle", &StoredNotice::kind) > 0;
  };
  if (scenario_.queue || !is_scaled_in(change.after) || is_scaled_in(change.before)) {
    return;
  }
  for (const Cause* cause : dossiers_.standing_causes(change.after.name())) {
    const bool was_off = cause->since < cloud_.instance_of(cause->node).booted;
    if (cause->kind == "ASGLifecycle" && (was_off || cause->since > facts_.known_up_to())) {
      seems_due_[cause] = timeline_.now() + unstated_deadline;
    }
  }
}

void Checker::note_pacing(const Object& node) {
  const std::string name = node.name();
  bool drains = false;
  bool can_wait = scenario_.agents != "full";  // An agent knows of no other node.
  for (const StoredNotice& notice : notices_on(node)) {
    if (!notice.is_active || notice.action != "Drain") {
      continue;
    }
    drains = true;
    const bool is_far = notice.deadline > timeline_.now() + too_near_to_wait + facts_.clock_error;
    const bool is_dead = dossiers_.of(name).last_unreachable >= facts_.known_up_to();
    can_wait = can_wait && notice.kind != "Manual" &&
               (is_far || notice.kind == "Repair" || notice.kind == "Maintenance" ||
                notice.kind == "RebalanceRecommendation" || (notice.kind == "MachineDeletion" && !is_dead));
  }
  if (drains) {
    // If Lifeboat had yet to learn that an urgent drain was over, that drain has only gained a reason.
    const bool continues = urgent_until_[name] >= facts_.known_up_to();
    if (can_wait && !continues && !draining_.contains(name)) {
      check_settled(name);
    }
    draining_.try_emplace(name,
                          Drain{.paced_since = can_wait && !continues ? std::optional(timeline_.now()) : std::nullopt,
                                .is_repair = is_under_repair(node)});
  } else if (const auto ended = draining_.extract(name); ended && !ended.mapped().paced_since) {
    urgent_until_[name] = timeline_.now();
  }
}

// A drain that has just begun may be in the slot of one whose end is still on its way to the store.
void Checker::on_tick() {
  check_promptness();
  check_warnings();
  note_brake();
  // A drain that has stalled holds up all of its group's but a repair's.
  std::map<int, std::int64_t> ordinary_by_group;
  std::map<int, std::int64_t> moving_by_group;
  int control_planes = 0;
  for (auto& [name, drain] : draining_) {
    const auto since = drain.paced_since;
    if (!since || *since >= facts_.known_up_to() || !store_.find("nodes", name) ||
        dossiers_.pod_left_on(name, true).empty()) {
      continue;
    }
    const Time last_progress = std::max(*since, dossiers_.of(name).last_pod_leaving);
    drain.has_stalled = drain.has_stalled || timeline_.now() - last_progress >= time_to_stall;
    const int number = cloud_.instance_of(name).number;
    const int group = number % scenario_.groups;
    const std::int64_t drains = std::max(ordinary_by_group[group] += drain.is_repair ? 0 : 1,
                                         moving_by_group[group] += drain.has_stalled ? 0 : 1);
    control_planes += number < scenario_.control_planes ? 1 : 0;
    require(drains <= parse_integer(scenario_.value_of("--max-concurrent-drains").value_or("1")), 6,
            fmt::format("{} drains that could wait run in {}'s group", drains, name));
    require(control_planes <= 1, 6, "two control-plane nodes are being drained");
  }
}

void Checker::on_leaders_write(const std::string& process) {
  require(leader_.empty() || leader_ == process, 6,
          fmt::format("{} writes while {} holds the Lease", process, leader_));
}

void Checker::on_message_deleted(const Message& message) {
  const auto instance = std::ranges::find(cloud_.instances, message.instance, &Instance::id);
  if (instance == cloud_.instances.end() || message.notice_id.empty()) {
    return;
  }
  const bool is_hook = message.notice_id.contains("token");
  if (is_hook && (!instance->hook || !message.notice_id.ends_with(instance->hook->token))) {
    return;
  }
  if (message.notice_id.starts_with("launch")) {
    const Object ledger = store_.find("configmaps", "lifeboat-hooks");
    require(to_json(ledger["data"].copy()).contains(instance->id), 1,
            instance->node + "'s launch hook is stored nowhere");
    return;
  }
  const Object node = store_.find("nodes", instance->node);
  const bool has_node = node && created(node) + facts_.clock_error + 2s < *message.first_received + unknown_node_wait;
  const bool is_outdated = instance->launched > message.sent;
  require(!has_node || is_outdated || dossiers_.of(instance->node).has_ended.contains("aws-queue " + message.notice_id),
          1,
          fmt::format("the message \"{}\" is deleted, and {} has no notice of it", message.notice_id, instance->node));
}

void Checker::check_release(const std::string& node, std::string_view what, bool frees_unreachable, bool for_reboot) {
  const std::string pod = dossiers_.pod_left_on(node, for_reboot);
  const auto deadline = earliest_deadline(node);
  require(pod.empty() || !store_.find("nodes", node) || was_off(node) ||
              (deadline && *deadline <= timeline_.now() + facts_.clock_error) ||
              (frees_unreachable && dossiers_.of(node).last_unreachable >= facts_.known_up_to()),
          5, fmt::format("{} still has {}, and {}", node, pod, what));
}

void Checker::on_hook_completed(const Instance& instance) {
  if (&instance == &cloud_.foreign) {
    require(false, 5, "another cluster's hook is taken for ours");
  } else if (instance.hook->name == "terminate") {
    check_release(instance.node, "its lifecycle hook is completed", false);
  } else {
    require(instance.joins <= timeline_.now(), 5, instance.node + "'s launch hook is completed before it has joined");
  }
}

void Checker::on_hook_lapsing(const Instance& instance) {
  constexpr Duration time_to_complete = 30s;
  if (!scenario_.queue || !facts_.has_been_quiet_for(time_to_complete)) {
    return;
  }
  const Time now = timeline_.now();
  const Object node = store_.find("nodes", instance.node);
  if (instance.hook->name == "launch") {
    require(node.status_of("Ready") != "True" ||
                node.condition("Ready")["lastTransitionTime"].time() > now - time_to_complete,
            5, instance.node + " is Ready, and its launch hook runs out");
    return;
  }
  require(now >= instance.hook->started + OpenHook::limit, 5,
          instance.node + "'s hook runs out for want of a heartbeat");
  require(!dossiers_.pod_left_on(instance.node).empty() || node.status_of("Ready") == "Unknown" ||
              dossiers_.of(instance.node).last_pod_change > now - time_to_complete,
          5, instance.node + " is drained, and its hook runs out");
}

}  // namespace lifeboat::simulation

// The promises about pods: that none is hurt or hurried without need, and that none is left behind.
#include <algorithm>

#include "checker.hpp"
#include "core/base/text.hpp"
#include "core/pods/window.hpp"

namespace lifeboat::simulation {
namespace {

// The documented figures, stated again so that a change to the product's shows here.
constexpr Duration deadline_margin = 5s;
// From a pod's last safe moment to its deletion, if its eviction hangs.
constexpr Duration time_to_force = 4s;
constexpr Duration promptly = 10s;
// For a drain that is stored, once nothing is in its way.
constexpr Duration time_to_resume = 2s;
constexpr Duration long_chance = 30s;
// After which the eviction guard takes another tool to have stopped.
constexpr Duration longest_silence = 45s;

std::string subject_of(const Object& pod) { return fmt::format("{} on {}", pod.name(), pod.node_name()); }
std::int64_t tier_of(const Object& pod) {
  return parse_integer(pod.annotation("lifeboat.sh/drain-order").text()).value_or(0);
}
Seconds own_grace(const Object& pod) { return Seconds{pod["spec"]["terminationGracePeriodSeconds"].integer().value()}; }
bool is_detached(const Object& pod) {
  return pod.label("lifeboat.sh/replacing").exists() && !pod.label("pod-template-hash").exists();
}

Time last_safe_moment(const Object& pod, Time start, std::optional<Time> deadline) {
  if (!deadline) {
    return Time::max();
  }
  const Time end = *deadline - deadline_margin;
  return end - std::clamp<Duration>((end - start) / 2, 0s, own_grace(pod));
}

Time end_of_tier_wait(const Object& pod, Time start, std::optional<Time> deadline) {
  const Time last = last_safe_moment(pod, start, deadline);
  return last == Time::max() ? last : std::min(last, start + (last - start) / 2);
}

}  // namespace

Time Checker::first_cause_on(const std::string& node) const {
  Earliest start;
  for (const Cause& cause : facts_.causes) {
    start.offer(cause.node == node ? std::optional(cause.since) : std::nullopt);
  }
  return start.get().value_or(timeline_.now());
}

std::optional<Time> Checker::soonest_end(const std::string& node) const {
  Earliest soonest;
  soonest.offer(earliest_deadline(node));
  for (const Cause* cause : dossiers_.standing_causes(node)) {
    soonest.offer(cause->guess);
  }
  return soonest.get();
}

// Whether Lifeboat has had the time to learn of a cause, and to act on it. Once its notice is stored, only the faults
// of its evacuator count.
bool Checker::is_able(const std::string& node, std::string_view kind) const {
  const Time now = timeline_.now();
  const Instance& instance = cloud_.instance_of(node);
  const bool has_agent = !scenario_.agents.empty() && instance.number < Scenario::nodes_with_agents;
  if (has_agent && now - instance.booted < Facts::time_to_catch_up) {
    return false;
  }
  if (facts_.has_been_quiet_for(Facts::time_to_catch_up)) {
    return true;
  }
  const Dossier& dossier = dossiers_.of(node);
  const auto stored = dossier.active_since.find(std::string(kind));
  const auto is_free = [&](const std::string& name) { return facts_.has_been_unhindered_for(name, time_to_resume); };
  const bool has_leader = !leader_.empty() && now - leader_since_ >= time_to_resume &&
                          now - lease_renewed_ <= longest_renewal_gap && is_free(leader_);
  const json::value record =
      parse_json(store_.find("nodes", node).annotation("lifeboat.sh/evacuation").text()).value_or(nullptr);
  const bool is_agents = JsonView(record)["evacuator"]["role"].text() == "agent";
  return stored != dossier.active_since.end() && now - stored->second >= time_to_resume && is_free(node) &&
         (is_agents ? is_free(fmt::format("agent{}", instance.number)) && !instance.silent_since : has_leader);
}

bool Checker::is_behind_earlier_tier(const Object& pod, Time bound_by) const {
  return std::ranges::any_of(store_.all("pods"), [&](const auto& entry) {
    const Object& other = entry.second;
    return other.node_name() == pod.node_name() && !is_skipped(other) && tier_of(other) < tier_of(pod) &&
           created(other) <= bound_by;
  });
}

void Checker::on_pod_request(const Object& pod, std::string_view verb, Seconds grace) {
  const std::string node = pod.node_name();
  if (pod.label("lifeboat.sh/placeholder").exists()) {
    return;
  }
  if (verb == "patch" &&
      (pod.label("lifeboat.sh/replacing").exists() || pod.annotation("lifeboat.sh/leave-by").exists())) {
    return;  // It is being given back, or the word to it taken back.
  }
  const bool is_guarded =
      verb == "patch" && value_at(facts_.drained_by_others_until, node) + longest_silence >= facts_.known_up_to();
  require(is_guarded || !dossiers_.standing_causes(node).empty(), 4, subject_of(pod) + " is moved for no cause");
  // A process that has just started does not let a slow list of the DrainRules use up a cloud's deadline.
  const bool may_lack_rule = pod.annotation("simulation/drain-rule").text() == "skip" && soonest_end(node) &&
                             !facts_.has_been_quiet_for(Facts::time_to_catch_up);
  require(!is_skipped(pod) || may_lack_rule, 4, subject_of(pod) + " was to stay");
  if (verb == "patch") {
    return;
  }
  const bool cannot_wait =
      soonest_end(node) && (!facts_.has_been_quiet_for(Facts::time_to_catch_up) ||
                            timeline_.now() - facts_.last_node_write_error < Facts::time_to_catch_up);
  require(cannot_wait || dossiers_.of(node).last_cordoned >= facts_.known_up_to(), 4,
          subject_of(pod) + " is moved before the cordon");
  require(!facts_.is_surely_paused() || !std::ranges::all_of(dossiers_.standing_causes(node), &Cause::can_be_paused), 6,
          subject_of(pod) + " is moved during a pause");
  check_consent(pod);
  check_grace(pod, grace);
  if (!pod.is_deleted()) {
    check_waits(pod, verb == "delete");
    check_rollout(pod);
  }
}

void Checker::check_consent(const Object& pod) {
  const std::string node = pod.node_name();
  require(!is_protected(pod) || dossiers_.of(node).last_unreachable >= facts_.known_up_to() || was_off(node) ||
              !std::ranges::all_of(dossiers_.standing_causes(node), &Cause::is_lifeboats_own),
          12, subject_of(pod) + " is lost, and nobody has asked for that");
}

void Checker::check_grace(const Object& pod, Seconds grace) {
  // As Kubernetes itself would, once a machine that is off has the out-of-service taint.
  if (pod.is_deleted() && was_off(pod.node_name()) && has_had_notice(pod.node_name(), {"Fenced"})) {
    return;
  }
  require(grace >= 1s, 8, subject_of(pod) + " gets no grace, so nothing waits for its kubelet");
  const Seconds before{pod["metadata"]["deletionGracePeriodSeconds"].integer().value_or(own_grace(pod).count())};
  if (grace >= before) {
    return;
  }
  // No kubelet is there to use it, and the platform alone would give it 1 s too.
  if (dossiers_.of(pod.node_name()).last_unreachable >= facts_.known_up_to() &&
      has_had_notice(pod.node_name(), {"MachineDeletion"})) {
    return;
  }
  const auto deadline = earliest_deadline(pod.node_name());
  require(deadline.has_value(), 8, subject_of(pod) + " has its grace cut with no known deadline");
  // Times are stored to the second, and grace periods are whole seconds.
  const Time reported = pod.is_deleted() ? *pod["metadata"]["deletionTimestamp"].time() - before : timeline_.now();
  require(!deadline || pod.is_deleted() || reported + grace + 1s + facts_.clock_error >= *deadline - deadline_margin, 8,
          fmt::format("{} has its grace cut to {} s, which is more than the deadline needs", subject_of(pod),
                      grace.count()));
}

void Checker::check_waits(const Object& pod, bool is_deleted) {
  const std::string node = pod.node_name();
  const Time now = timeline_.now() + facts_.clock_error;
  const Time start = first_cause_on(node) - facts_.clock_error;
  const Time known = facts_.known_up_to();
  const auto require_time = [&](Time clock, std::string_view what) {
    require(now >= clock, 2,
            fmt::format("{} {}, {}", subject_of(pod), what,
                        clock == Time::max() ? "with no deadline"
                                             : fmt::format("before its last safe moment, {}", seconds_of(clock))));
  };
  const Time last_safe = last_safe_moment(pod, start, earliest_deadline(node));
  // It had been Ready for long enough for Lifeboat to have seen that.
  const bool serves =
      pod.status_of("Ready") == "True" && pod.condition("Ready")["lastTransitionTime"].time() < std::min(known, start);
  const bool is_dead_and_repaired = pod.status_of("Ready") != "True" && dossiers_.of(node).last_unreachable >= known &&
                                    has_had_notice(node, {"Repair"}) && !scenario_.repair->drain_timeout;
  if (is_deleted) {
    require_time(is_dead_and_repaired ? now : last_safe, "is deleted");
  } else if (wish_of(pod) == "wait" && serves) {
    require_time(last_safe, "asked to be waited for, and is evicted");
  }
  if (dossiers_.of(node).last_unreachable < known && is_behind_earlier_tier(pod, std::min(known, start) - 1s)) {
    require_time(end_of_tier_wait(pod, start, soonest_end(node)), "goes ahead of an earlier tier");
  }
  const bool is_untried = wish_of(pod) == "replace-first" && pod.label("pod-template-hash").exists() &&
                          !pod.annotation("lifeboat.sh/replacing").exists() && serves;
  if (is_untried || (is_detached(pod) && last_served_[pod.name()] < known)) {
    require_time(last_safe_moment(pod, start, soonest_end(node)), "goes ahead of its replacement");
  }
}

void Checker::note_pods(const Change& change) {
  if (change.kind != "pods" && change.kind != "poddisruptionbudgets") {
    return;
  }
  const std::string app = (change.after ? change.after : change.before)["metadata"]["namespace"].text();
  std::vector<Object> pods;
  for (const auto& [name, pod] : store_.all("pods")) {
    if (pod.label("app").text() == app) {
      pods.push_back(pod);
    }
  }
  for (const Object& pod : pods) {
    if (is_detached(pod)) {
      const bool is_served = std::ranges::any_of(pods, [&](const Object& other) {
        return other.name() != pod.name() && !other.is_deleted() && other.status_of("Ready") == "True";
      });
      Time& last = last_served_[pod.name()];
      last = is_served ? Time::max() : std::min(last, change.time);
    }
    if (change.after["status"]["disruptionsAllowed"].integer() == 0) {
      free_since_.erase(pod.name());
    }
  }
}

bool Checker::is_blocked(const Object& pod, const Cause* spot) const {
  const std::string app = pod.label("app").text();
  const auto hang = facts_.evictions_hang_until.find(app);
  const Object budget = store_.find("poddisruptionbudgets", app);
  const bool may_be_replaced = wish_of(pod) == "replace-first" || !scenario_.has_flag("--replace-first=false");
  if (wish_of(pod) == "wait" || (is_protected(pod) && spot == nullptr) || may_wait_for_workload(pod) ||
      !facts_.has_been_unhindered_for(pod.name(), 0s) || !facts_.has_been_unhindered_for("apps", 0s) ||
      (may_be_replaced && (is_detached(pod) || pod.annotation("lifeboat.sh/replacing").exists())) ||
      (budget && budget["status"]["disruptionsAllowed"].integer() == 0) ||
      (hang != facts_.evictions_hang_until.end() && timeline_.now() < hang->second)) {
    return true;
  }
  const Time start = dossiers_.of(pod.node_name()).draining_since.value_or(timeline_.now()) + facts_.clock_error;
  return is_behind_earlier_tier(pod, Time::max()) &&
         timeline_.now() < end_of_tier_wait(pod, start, spot != nullptr ? spot->deadline : std::nullopt);
}

void Checker::check_promptness() {
  const Time now = timeline_.now();
  std::map<std::string, const Cause*> leaving;
  for (const Cause& cause : facts_.causes) {
    if (cause.since > now || cause.ended || !is_able(cause.node, cause.kind) || !store_.find("nodes", cause.node)) {
      continue;
    }
    last_able_[&cause] = now;
    const Dossier& dossier = dossiers_.of(cause.node);
    const bool is_due =
        cause.kind == "SpotInterruption" || (dossier.draining_since && dossier.active_since.contains(cause.kind));
    const bool is_paused = cause.can_be_paused() && facts_.was_paused_since(facts_.known_up_to());
    // What can wait does so for the Pauses and the rules.
    const bool awaits_guards =
        cause.kind != "SpotInterruption" && !facts_.has_been_unhindered_for("guards", time_to_resume);
    if (is_due && !is_paused && !awaits_guards && excuse_for(cause).empty()) {
      const Cause*& spot = leaving[cause.node];
      spot = cause.kind == "SpotInterruption" ? &cause : spot;
    }
  }
  std::erase_if(free_to_drain_since_, [&](const auto& entry) { return !leaving.contains(entry.first); });
  for (const auto& [node, spot] : leaving) {
    if (now - free_to_drain_since_.try_emplace(node, now).first->second >= long_chance) {
      last_long_chance_[node] = now - long_chance;
    }
  }
  std::map<std::string, Time> free_since;
  for (const auto& [name, pod] : store_.all("pods")) {
    const auto node = leaving.find(pod.node_name());
    if (node != leaving.end() && !is_skipped(pod) && !pod.is_deleted() && !is_blocked(pod, node->second)) {
      const Time since = free_since[name] = free_since_.try_emplace(name, now).first->second;
      require(now - since <= promptly + facts_.clock_error, 9,
              subject_of(pod) + " is not evicted, though nothing blocks it");
    }
  }
  free_since_ = std::move(free_since);
}

// Why Lifeboat cannot be held to the cause, whatever the state of the API server.
std::string Checker::excuse_for(const Cause& cause) const {
  const Instance& instance = cloud_.instance_of(cause.node);
  if (cause.ended || instance.is_ending() || !store_.find("nodes", cause.node) ||
      (cause.kind == "ScheduledEvent" && instance.boots > 1)) {
    return "moot";
  }
  const bool is_stored = dossiers_.of(cause.node).active_since.contains(cause.kind);
  const bool needs_agent = scenario_.controllers == 0 || (cause.kind != "Manual" && !scenario_.queue && !is_stored);
  if (needs_agent && (instance.number >= Scenario::nodes_with_agents || instance.silent_since)) {
    return "moot";
  }
  return cause.may_be_lost ? "lost with its Node" : "";
}

// Nothing has ever stood in the pod's way, and Lifeboat had ample time for it before whatever fault came later.
bool Checker::could_have_gone_early(const Object& pod, const Cause& cause) const {
  const std::string app = pod.label("app").text();
  const Duration always = timeline_.now() - Timeline::start;
  const auto chance = last_long_chance_.find(cause.node);
  const App* workload = app_of(pod);
  const bool may_be_protected =
      workload != nullptr && (cause.kind != "SpotInterruption" || scenario_.has_flag("--make-room") ||
                              (workload->kind == "Deployment" && !scenario_.has_flag("--replace-first=false")));
  return chance != last_long_chance_.end() && chance->second >= std::max(cause.since, created(pod)) &&
         wish_of(pod).empty() && !is_protected(pod) && !may_be_protected && !store_.find("poddisruptionbudgets", app) &&
         !facts_.evictions_hang_until.contains(app) && facts_.has_been_unhindered_for(pod.name(), always) &&
         facts_.has_been_unhindered_for("apps", always) &&
         std::ranges::none_of(store_.history(), [&](const Change& change) {
           return change.kind == "pods" && change.after.node_name() == cause.node && !is_skipped(change.after) &&
                  tier_of(change.after) < tier_of(pod);
         });
}

std::string Checker::excuse_at_deadline(const Cause& cause) {
  const Time now = timeline_.now();
  // A pause moves a person's deadline.
  std::string excuse = cause.can_be_paused() && facts_.was_paused_since(cause.since - Facts::time_to_catch_up)
                           ? "moot"
                           : excuse_for(cause);
  if (excuse.empty() && seems_due_.contains(&cause) && now < seems_due_.at(&cause)) {
    excuse = "seen late";
  }

  // An agent's notice of a scale-in says nothing of the hook's time.
  const bool is_hook_stored = std::ranges::any_of(notices_on(store_.find("nodes", cause.node)), [](const auto& each) {
    return each.kind == "ASGLifecycle" && each.event.starts_with("aws-queue");
  });
  if (excuse.empty() && cause.kind == "ASGLifecycle" && scenario_.queue && !is_hook_stored &&
      !facts_.has_been_quiet_for(Facts::time_to_catch_up)) {
    excuse = "seen late";
  }
  return excuse;
}

void Checker::on_deadline(const Cause& cause) {
  const Time now = timeline_.now();
  std::string excuse = excuse_at_deadline(cause);
  const Time able = is_able(cause.node, cause.kind) ? now : last_able_[&cause];
  const Time start = dossiers_.of(cause.node).draining_since.value_or(now);
  const auto was_due = [&](const Object& pod) {
    // A pod that nothing protects goes by its first eviction, and needs no time for a deletion after that.
    const std::string app = pod.label("app").text();
    const bool may_be_refused = store_.find("poddisruptionbudgets", app) || facts_.evictions_hang_until.contains(app);
    const Duration time_to_go = may_be_refused ? time_to_force : 1s;
    // A hook's end is not known so far ahead.
    const Time last_safe =
        cause.kind == "ASGLifecycle" ? now : last_safe_moment(pod, start, now) + time_to_go + facts_.clock_error;
    return (facts_.has_been_unhindered_for(pod.name(), now - able + time_to_resume) &&
            (able == now || (able >= last_safe && created(pod) + Facts::time_to_catch_up <= able))) ||
           could_have_gone_early(pod, cause);
  };
  // It counts as judged only if the check would have failed for each pod that the drain met, had that pod been left.
  bool is_judged = true;
  for (const Change& change : store_.history()) {
    const Object& pod = change.before;
    if (change.kind == "pods" && pod.node_name() == cause.node && change.time >= cause.since && !is_skipped(pod)) {
      is_judged = is_judged && was_due(pod);
    }
  }
  for (const auto& [name, pod] : store_.all("pods")) {
    if (excuse.empty() && pod.node_name() == cause.node && !is_skipped(pod) && !pod.is_deleted() &&
        !(is_protected(pod) && cause.is_lifeboats_own())) {
      is_judged = false;
      require(!was_due(pod), 3,
              fmt::format("{} has not been told to stop by the deadline of its {}", subject_of(pod), cause.kind));
    }
  }
  if (excuse.empty()) {
    excuse = is_judged ? "judged" : "a fault";
  }
  ++deadlines_[excuse];
}

}  // namespace lifeboat::simulation

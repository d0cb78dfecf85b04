#include <algorithm>

#include "core/pods/pod_plan.hpp"
#include "core/pods/workload_history.hpp"
#include "core/report/evacuation.hpp"
#include "core/stages/plan.hpp"

namespace lifeboat {
namespace {

// Every watcher of Nodes pays for each write, so news of what is left waits, the longer the older the drain. A mere
// count waits longest. A pod that is newly blocked waits least, or other evacuators would take this one for dead.
Time next_update(const Record& record, const Remaining& fresh) {
  const Remaining& stored = record.remaining;
  const bool only_counts = fresh.is_stalled == stored.is_stalled && stored.blockers.empty() && fresh.blockers.empty() &&
                           fresh.awaited == Awaited::Nothing;
  const bool blocks_another = fresh.is_stalled != stored.is_stalled || fresh.more_blockers > stored.more_blockers ||
                              std::ranges::any_of(fresh.blockers, [&](const Blocker& each) {
                                return std::ranges::count(stored.blockers, each.pod, &Blocker::pod) == 0;
                              });
  const Duration age = *record.remaining_as_of - record.progress.started.value_or(*record.remaining_as_of);
  return *record.remaining_as_of + std::clamp<Duration>(age / 4, only_counts ? 15s : 2s, blocks_another ? 5s : 30s);
}

void note_remaining(Record& record, const Remaining& fresh, Stage stage, RequeueClock& clock) {
  const bool is_known = fresh != Remaining{};
  if (stage != record.stage || (is_known && fresh != record.remaining &&
                                (!record.remaining_as_of || clock.reached_or_requeue(next_update(record, fresh))))) {
    record.remaining = fresh;
    record.remaining_as_of = is_known ? std::optional(clock.now()) : std::nullopt;
  }
}

Settling worth_storing(const Settling& fresh, const Settling& stored, RequeueClock& clock) {
  constexpr Duration time_between_news = 2s;
  const bool is_only_news =
      fresh != stored && fresh.is_open() && stored.is_open() && fresh.since == stored.since && stored.as_of;
  return is_only_news && !clock.reached_or_requeue(*stored.as_of + time_between_news) ? stored : fresh;
}

void note_stages(DrainHistory& history, const Progress& progress, Stage stage, Time now) {
  history.at(Stage::Cordon) = history.began().value_or(progress.started.value_or(now));
  if (!progress.started) {
    return;
  }
  const auto note = [&](Stage each, Time time) {
    history.at(each) = each <= stage ? std::optional(history.at(each).value_or(time)) : std::nullopt;
  };
  history.at(Stage::Prepare) = progress.started;
  note(Stage::Evict, std::min(now, progress.pods_gone.value_or(now)));
  history.at(Stage::Detach) = progress.pods_gone;
  history.at(Stage::Act) = progress.finished;
  note(Stage::Verify, now);
}

// A count that merely falls is stored with the next write that is made anyway.
bool has_news(const WorkloadHistories& fresh, const WorkloadHistories& stored) {
  return std::ranges::any_of(fresh, [&](const WorkloadHistory& each) {
    static const WorkloadHistory blank;
    const WorkloadHistory* found = find_by(stored, each.id, &WorkloadHistory::id);
    const WorkloadHistory& known = found != nullptr ? *found : blank;
    return each.outage_ended.has_value() != known.outage_ended.has_value() || each.has_event != known.has_event ||
           each.gave_way.empty() != known.gave_way.empty();
  });
}

void record_history(Record& record, const Plan& plan, const NodeSnapshot& snapshot, Time now) {
  DrainHistory& history = record.history;
  note_stages(history, plan.progress, *record.stage, now);
  note_steps(history, plan.node);
  history.is_unsettled = record.settling.has_timed_out;
  if (const Boxed<Record>& stored = snapshot.node.record; !record.settling.workloads.empty()) {
    history.at(Stage::Settle).reset();
  } else if (stored && stored->settling.since && !stored->settling.workloads.empty()) {
    history.at(Stage::Settle) = now;
  }
  if (snapshot.workload) {
    history.pods = std::max({history.pods, plan.pods.left.size(), snapshot.workload->history->max_pods});
    history.add(snapshot.workload->history->hurt);
  }
  history.add(harms_in(plan.workloads, now));
  if (plan.progress.deadline_missed && !history.deadline_missed) {
    history.deadline_missed = true;
    history.add(left_at_deadline(plan.pods, plan.window.deadline.value_or(now)));
  }
}

}  // namespace

Boxed<Record> record_of(const Plan& plan, const NodeSnapshot& snapshot, Stage stage, const NodeOwner& claim,
                        bool is_own, RequeueClock& clock) {
  const Boxed<Record>& stored = snapshot.node.record;
  if (!plan.node.record && (!stored || plan.settling.workloads.empty())) {
    return {};
  }
  Record record = plan.node.record ? *plan.node.record : Record{.stage = Stage::Settle, .stored = stored->stored};
  record.settling = stored ? worth_storing(plan.settling, stored->settling, clock) : plan.settling;
  record.has_annotated_pods = record.has_annotated_pods || !plan.pods.leave_by.empty();
  if (stage == Stage::Restore) {
    return record;
  }
  record.progress = plan.progress;
  note_remaining(record, plan.remaining, stage, clock);
  record.claim = claim;
  record.terms = plan.resolved.terms;
  record.stage = stage;
  if (is_own && !plan.resolved.causes.empty()) {
    record_history(record, plan, snapshot, clock.now());
    if (!stored || record != *stored || plan.pods.awaits_record || has_news(plan.workloads, record.history.workloads)) {
      record.history.workloads = plan.workloads;
    }
  }
  return record;
}

}  // namespace lifeboat

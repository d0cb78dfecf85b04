#include "core/stages/history_keeping.hpp"

#include <algorithm>
#include <tuple>

#include "core/pods/harm.hpp"
#include "core/report/evacuation.hpp"

namespace lifeboat {
namespace {

void note_stages(DrainHistory& history, const Plan& plan, Stage stage, Time now) {
  const Progress& progress = plan.progress;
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

void note_settling(DrainHistory& history, const Settling& before, const Settling& after, Time now) {
  history.is_unsettled = after.has_timed_out;
  if (!after.workloads.empty()) {
    history.at(Stage::Settle).reset();
  } else if (before.since && !before.workloads.empty()) {
    history.at(Stage::Settle) = now;
  }
}

}  // namespace

void record_history(Plan& plan, const NodeSnapshot& snapshot, Stage stage, Time now) {
  Record& record = *plan.node.record;
  DrainHistory& history = record.history;
  note_stages(history, plan, stage, now);
  note_steps(history, plan.node);
  const Boxed<Record>& stored = snapshot.node.record;
  note_settling(history, stored ? stored->settling : Settling{}, record.settling, now);
  if (snapshot.workload) {
    history.pods = std::max({history.pods, plan.pods.left.size(), snapshot.workload->history->max_pods});
    history.add(snapshot.workload->history->hurt);
  }
  if (plan.progress.deadline_missed && !history.deadline_missed) {
    history.deadline_missed = true;
    history.add(left_at_deadline(plan.pods, plan.window.deadline.value_or(now)));
  }
}

void close_history(Node& node) {
  DrainHistory history = history_in(*node.record);
  node.record->history = {};
  const auto& names = node.record->notices;
  const auto bearer = std::ranges::min_element(node.notices, {}, [&](const Notice& each) {
    return std::tuple(std::ranges::count(names, each.name) == 0, each.is_active(), -each.seen.time_since_epoch());
  });
  if (!history.began() || bearer == node.notices.end() || std::ranges::count(names, bearer->name) == 0) {
    return;
  }
  note_steps(history, node);
  history.notices = names;
  // There is room for one.
  std::ranges::for_each(node.notices, [](Notice& each) { each.history.reset(); });
  bearer->history = std::move(history);
}

}  // namespace lifeboat

#include "core/stages/accounting.hpp"

#include <algorithm>
#include <tuple>

#include "core/pods/harm.hpp"
#include "core/report/evacuation.hpp"

namespace lifeboat {
namespace {

void note_stages(Account& account, const Plan& plan, Stage stage, Time now) {
  const Progress& progress = plan.progress;
  account.at(Stage::Cordon) = account.began().value_or(progress.started.value_or(now));
  if (!progress.started) {
    return;
  }
  const auto note = [&](Stage each, Time time) {
    account.at(each) = each <= stage ? std::optional(account.at(each).value_or(time)) : std::nullopt;
  };
  account.at(Stage::Prepare) = progress.started;
  note(Stage::Evict, std::min(now, progress.pods_gone.value_or(now)));
  account.at(Stage::Detach) = progress.pods_gone;
  account.at(Stage::Act) = progress.finished;
  note(Stage::Verify, now);
}

void note_settling(Account& account, const Settling& before, const Settling& after, Time now) {
  account.is_unsettled = after.has_timed_out;
  if (!after.workloads.empty()) {
    account.at(Stage::Settle).reset();
  } else if (before.since && !before.workloads.empty()) {
    account.at(Stage::Settle) = now;
  }
}

}  // namespace

void keep_account(Plan& plan, const Situation& situation, Stage stage, Time now) {
  Record& record = *plan.node.record;
  Account& account = record.account;
  note_stages(account, plan, stage, now);
  note_steps(account, plan.node);
  const Boxed<Record>& stored = situation.node.record;
  note_settling(account, stored ? stored->settling : Settling{}, record.settling, now);
  if (situation.workload) {
    account.pods = std::max({account.pods, plan.pods.left.size(), situation.workload->history->most_pods});
    account.add(situation.workload->history->hurt);
  }
  if (plan.progress.deadline_missed && !account.deadline_missed) {
    account.deadline_missed = true;
    account.add(left_at_deadline(plan.pods, plan.window.deadline.value_or(now)));
  }
}

void close_account(Node& node) {
  Account account = account_in(*node.record);
  node.record->account = {};
  const auto& names = node.record->notices;
  const auto bearer = std::ranges::min_element(node.notices, {}, [&](const Notice& each) {
    return std::tuple(std::ranges::count(names, each.name) == 0, each.is_active(), -each.seen.time_since_epoch());
  });
  if (!account.began() || bearer == node.notices.end() || std::ranges::count(names, bearer->name) == 0) {
    return;
  }
  note_steps(account, node);
  account.notices = names;
  // There is room for one.
  std::ranges::for_each(node.notices, [](Notice& each) { each.account.reset(); });
  bearer->account = std::move(account);
}

}  // namespace lifeboat

#include "core/report/evacuation.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/find.hpp"

namespace lifeboat {
namespace {

constexpr std::size_t max_causes = 8;

std::string name_for(const std::string& node_name, Time began) {
  const std::string prefix = node_name.substr(0, 200);
  return fmt::format("{}-{}", prefix.substr(0, prefix.find_last_not_of("-.") + 1),
                     std::max(began, Time{}).time_since_epoch().count());
}

void add_cause(Evacuation& evacuation, const EvacuationCause& cause) {
  std::vector<EvacuationCause>& causes = evacuation.causes;
  if (causes.size() < max_causes && std::ranges::count(causes, cause.notice, &EvacuationCause::notice) == 0) {
    causes.insert(std::ranges::upper_bound(causes, cause.seen, {}, &EvacuationCause::seen), cause);
  }
}

// A record lists a notice for as long as it is on the Node, and so can list one of an evacuation before this.
Evacuation evacuation_of(const Node& node, DrainHistory history, const std::vector<std::string>& notices) {
  const Time began = *history.began();
  Evacuation evacuation{.name = name_for(node.name, began),
                        .node = node.name,
                        .node_uid = node.uid,
                        .instance = excerpt(machine_key(node.provider_id)),
                        .history = std::move(history)};
  evacuation.history.notices.clear();
  std::erase_if(evacuation.history.workloads, [](const WorkloadHistory& each) { return !each.is_affected(); });
  evacuation.history.workloads.shrink_to_fit();  // In a storm, most have yet to be moved.
  for (const std::string& name : notices) {
    if (const Notice* notice = node.find_notice(name); notice != nullptr && notice->done.value_or(began) >= began) {
      add_cause(evacuation, {.notice = name,
                             .kind = std::string(name_of(notice->kind)),
                             .source = excerpt(notice->source, 64),
                             .description = describe(*notice),
                             .seen = notice->seen,
                             .ended_as = excerpt(notice->done_reason, 64)});
      set_if_empty(evacuation.instance, excerpt(notice->instance));
    }
  }
  return evacuation;
}

void note_step(DrainHistory& history, std::string_view name, std::optional<Time> time) {
  if (time >= history.began() && history.steps.size() < max_steps_noted &&
      std::ranges::count(history.steps, *time, &TakenStep::time) == 0) {
    history.steps.push_back({.name = excerpt(name, 64), .time = *time});
  }
}

}  // namespace

std::string_view Evacuation::outcome() const {
  if (!history.failure.empty()) {
    return "Failed";
  }
  if (history.deadline_missed) {
    return "DeadlineMissed";
  }
  if (history.at(Stage::Act)) {
    return "Drained";
  }
  return history.at(Stage::Prepare) ? "Unfinished" : "Cordoned";
}

std::size_t Evacuation::count_left_well() const {
  const auto hurt_and_left = static_cast<std::size_t>(std::ranges::count_if(history.hurt, [](const auto& entry) {
    return entry.second.has(Harm::LeftAtDeadline) || entry.second.has(Harm::LeftOnNode);
  }));
  return history.pods - std::min(history.pods, history.count_hurt() + pods_left - std::min(pods_left, hurt_and_left));
}

Time Evacuation::latest() const { return std::max(std::ranges::max(history.reached), ended).value_or(Time{}); }

bool Evacuation::has_result() const {
  return !fate.empty() || history.at(Stage::Act) || history.deadline_missed || !history.steps.empty() ||
         !history.failure.empty();
}

DrainHistory history_in(const Record& record) {
  DrainHistory history = record.history;
  if (const Progress& progress = record.progress; progress.started) {
    history.at(Stage::Cordon) = history.began().value_or(*progress.started);
    history.at(Stage::Prepare) = progress.started;
    history.at(Stage::Detach) = progress.pods_gone;
    history.at(Stage::Act) = progress.finished;
    history.deadline_missed = history.deadline_missed || progress.deadline_missed;
  }
  return history;
}

void note_steps(DrainHistory& history, const Node& node) {
  for (const Operation& each : node.operations) {
    if (each.step && each.step->is_taken) {
      note_step(history, each.step->name, each.step->taken_at.value_or(each.step->began));
    }
    if (!each.failure.empty() && each.ended >= history.began()) {
      history.failure = excerpt(each.failure);
    }
  }
}

std::optional<Evacuation> evacuation_under_way(const Node& node) {
  DrainHistory history = node.record ? history_in(*node.record) : DrainHistory{};
  if (!history.began()) {
    return std::nullopt;
  }
  Evacuation evacuation = evacuation_of(node, std::move(history), node.record->notices);
  if (const Terms* terms = node.terms(); terms != nullptr && terms->deadline && terms->deadline->is_known) {
    evacuation.deadline = terms->deadline->time;
  }
  evacuation.pods_left = node.progress().pods_gone ? 0 : node.record->remaining.pods.value_or(0);
  return evacuation;
}

std::optional<Evacuation> evacuation_of(const Node& node, const ExternalDrain& drain) {
  if (!drain.history.began() || drain.history.pods == 0) {
    return std::nullopt;
  }
  Evacuation evacuation = evacuation_of(node, drain.history, {});
  evacuation.drainer = drain.drainer();
  evacuation.pods_left = drain.pods_left;
  evacuation.causes.push_back({.kind = std::string(external_cause),
                               .source = "eviction-guard",
                               .description = "drained by " + drain.drainer(),
                               .seen = drain.began()});
  return evacuation;
}

std::optional<Evacuation> evacuation_over(const Node& node, Time now) {
  const auto carrier =
      std::ranges::find_if(node.notices, [](const Notice& each) { return each.history && each.history->began(); });
  if (carrier == node.notices.end()) {
    return std::nullopt;
  }
  Evacuation evacuation = evacuation_of(node, *carrier->history, carrier->history->notices);
  // How many had gone is not known.
  evacuation.pods_left = evacuation.history.at(Stage::Detach) ? 0 : evacuation.history.pods;
  end_as_restored(evacuation, node, carrier->done.value_or(now));
  return evacuation;
}

void carry_over(Evacuation& evacuation, const Evacuation& earlier) {
  std::ranges::for_each(earlier.causes, [&](const EvacuationCause& each) { add_cause(evacuation, each); });
  set_if_empty(evacuation.deadline, earlier.deadline);
  evacuation.group = earlier.group;
  evacuation.history.restore_reason = std::max(evacuation.history.restore_reason, earlier.history.restore_reason);
  evacuation.history.retry_reason = std::max(evacuation.history.retry_reason, earlier.history.retry_reason);
  evacuation.history.add(earlier.history.hurt);
  for (const WorkloadHistory& each : earlier.history.workloads) {
    if (find_by(evacuation.history.workloads, each.id, &WorkloadHistory::id) == nullptr) {
      evacuation.history.workloads.push_back(each);
    }
  }
  if (!evacuation.fate.empty()) {
    evacuation.pods_left = std::min(evacuation.pods_left, earlier.pods_left);
  }
}

void end_with_node(Evacuation& evacuation, const Node& node, Time now) {
  evacuation.fate = node_fate::deleted;
  evacuation.ended = now;
  HurtPods left;
  const bool is_ours = node.record && evacuation.drainer.empty();
  for (const Blocker& each : is_ours ? node.record->remaining.blockers : std::vector<Blocker>{}) {
    if (!evacuation.history.hurt.contains(each.pod)) {
      (left[excerpt(each.pod, 320)] = {.time = now}).add(Harm::LeftOnNode);
    }
  }
  evacuation.history.add(left);
}

void end_as_restored(Evacuation& evacuation, const Node& node, Time now) {
  evacuation.fate = node_fate::restored;
  evacuation.ended = evacuation.history.at(Stage::Restore) = now;
  if (evacuation.drainer.empty()) {
    note_steps(evacuation.history, node);
  }
}

}  // namespace lifeboat

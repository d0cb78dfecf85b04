#include "core/maintenance/pool_health.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace lifeboat {
namespace {

// The other holds are what a person has asked for, or has been told of already.
bool is_expected_to_move(const PoolReport& report) {
  using enum HoldReason;
  if (report.count_gone(GoneNode::State::Replaced) > 0 || std::ranges::any_of(report.under_way, [&](const Node* node) {
        return node->find_operation(report.maintenance->uid)->phase != Operation::Phase::Held;
      })) {
    return true;
  }
  const std::optional<Hold>& hold = report.admission.hold;
  constexpr std::array expected{Paused, OutsideWindow, Halted, Soaking};
  return !report.due.empty() && (!hold || std::ranges::count(expected, hold->reason) == 0);
}

bool has_moved(const NodeRecords& before, const NodeRecords& after) {
  return before.last_done != after.last_done ||
         !std::ranges::equal(before.open, after.open, [](const NodeRecord& a, const NodeRecord& b) {
           return a.name == b.name && a.operation.phase == b.operation.phase &&
                  a.operation.steps_used == b.operation.steps_used;
         });
}

}  // namespace

void judge_health(PoolReport& report, RequeueClock& clock) {
  const Maintenance& maintenance = *report.maintenance;
  if (is_expected_to_move(report) && !maintenance.lacks_records) {
    const Time now = std::chrono::floor<Seconds>(clock.now());
    report.last_progress =
        has_moved(maintenance.records, report.records.records) ? now : maintenance.last_progress.value_or(now);
    report.is_stalled = clock.reached_or_requeue(*report.last_progress + time_until_stalled);
  }
  std::ranges::copy_if(report.members, std::back_inserter(report.overdue), [&](const Node* node) {
    const auto cause = maintenance.cause_on(*node);
    return cause > Time{} && clock.reached_or_requeue(*cause + time_until_overdue);
  });
}

std::string describe_halt(const PoolReport& report) {
  return report.phase == PoolReport::Phase::Halted ? report.admission.hold->message : "";
}

std::string describe_stall(const PoolReport& report) {
  if (!report.is_stalled) {
    return "";
  }
  std::string why = report.admission.hold ? report.admission.hold->message : "";
  if (!report.under_way.empty()) {
    const Node& node = *report.under_way.front();
    why = fmt::format("node {} is {}: {}", node.name, describe_phase(*node.find_operation(report.maintenance->uid)),
                      describe_wait(node, report));
  }
  return fmt::format("no node has moved on since {}: {}", format_whole_seconds(*report.last_progress), why);
}

std::string describe_overdue(const PoolReport& report) {
  if (report.overdue.empty()) {
    return "";
  }
  const Node& first = *report.overdue.front();
  return fmt::format("the condition in when has held for over a week on {}, such as {} since {}",
                     count_of(report.overdue.size(), "node"), first.name,
                     format_whole_seconds(*report.maintenance->cause_on(first)));
}

std::string describe_impossible_step(const std::string& step, const std::string& node_name, const Hold& hold) {
  return fmt::format("in steps, {} cannot be taken for node {}: {}", step, node_name, hold.message);
}

std::string describe_crowded_replicas(const std::vector<std::string>& nodes) {
  if (nodes.size() < 2 || std::ranges::count(nodes, nodes.front()) < std::ssize(nodes)) {
    return "";
  }
  return fmt::format("all {} replicas of the controller are on node {}, so none is left if that node is lost",
                     nodes.size(), nodes.front());
}

std::vector<std::string> warnings_for(const Maintenance& maintenance, const std::vector<const Node*>& members,
                                      bool has_prometheus) {
  std::vector<std::string> warnings;
  for (const auto& [type, status] : maintenance.when) {
    const Maintenance alone{.when = {{type, status}}};
    // Only a node that has been impaired gets InstanceHealthy.
    if (type != "InstanceHealthy" && !members.empty() &&
        std::ranges::none_of(members, [&](const Node* node) { return alone.is_reported_on(*node); })) {
      warnings.push_back(fmt::format("in when, none of its nodes reports the condition {}", excerpt(type)));
    }
  }
  if (!maintenance.hold_while.empty() && !has_prometheus) {
    warnings.emplace_back("holdWhile needs the controller's --prometheus-url");
  }
  return warnings;
}

}  // namespace lifeboat

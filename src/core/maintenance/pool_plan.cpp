#include "core/maintenance/pool_plan.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lifeboat {
namespace {

bool is_down(const Node& node) {
  return node.readiness != Readiness::Ready || node.unschedulable || node.is_deleted ||
         node.visit_under_way() != nullptr;
}

// Why it cannot start, whatever the limits. A cordon or a drain by hand is no reason: people do that before a reboot.
std::string why_busy(const Node& node) {
  if (node.readiness != Readiness::Ready) {
    return "is not Ready";
  }
  if (std::ranges::any_of(node.visits, [](const Visit& each) { return each.is_under_way() || each.holds_node(); })) {
    return "is in another Maintenance";
  }
  for (const Notice& each : node.notices) {
    if (each.is_active() && each.kind != NoticeKind::Manual &&
        (each.action >= Action::Cordon || each.hold || concerns_own_step(each.kind))) {
      return fmt::format("has a {} notice", name_of(each.kind));
    }
  }
  if (node.is_deleted || node.is_being_upgraded) {
    return node.is_deleted ? "is being deleted" : "is being updated by OpenShift";
  }
  return node.busy_mark.empty() ? "" : fmt::format("is marked {}", node.busy_mark);
}

std::string control_plane_problem_in(const std::vector<MaintenanceRequest>& nodes) {
  for (const auto& [node, is_control_plane] : nodes) {
    if (is_control_plane && (node->readiness != Readiness::Ready || node->visit_under_way() != nullptr ||
                             node->has_notice(NoticeKind::Repair) || node->has_notice(NoticeKind::MachineDeletion))) {
      return fmt::format("control-plane node {} is down, or about to be", node->name);
    }
  }
  return "";
}

class PoolCount {
 public:
  PoolCount(const Maintenance& maintenance, PoolReport& report, MaintenanceLoad& load)
      : maintenance_(maintenance), report_(report), load_(load) {}

  void add(const MaintenanceRequest& each) {
    const Node& node = *each.node;
    const Visit* visit = node.find_visit(maintenance_.uid);
    // One that has lost its label on the way is seen through all the same.
    if (!maintenance_.selects(node) && (visit == nullptr || visit->phase == Visit::Phase::Done)) {
      return;
    }
    ++selected_;
    if (is_down(node)) {
      load_.unavailable.push_back(node.name);
    }
    if (visit == nullptr && !maintenance_.is_for(node)) {
      return;
    }
    ++report_.nodes;
    if (maintenance_.is_due(node)) {
      add_due(each);
    } else if (visit != nullptr) {
      add_visited(each, *visit);
    }
  }

  void finish() {
    const bool has_work = !report_.due.empty() || !report_.under_way.empty();
    // A Node that has been replaced is gone, and its pool is short of one until the next joins.
    if (maintenance_.replaces() && (has_work || selected_ < maintenance_.pool_size)) {
      report_.pool_size = std::max(maintenance_.pool_size, selected_);
      load_.unavailable.resize(load_.unavailable.size() + report_.pool_size - selected_, "one that has yet to join");
    }
    if (maintenance_.replaces() && !maintenance_.is_standing() && maintenance_.nodes_counted > report_.nodes) {
      report_.done += maintenance_.nodes_counted - report_.nodes;
      report_.nodes = maintenance_.nodes_counted;
    }
    load_.failed = report_.failed.size();
    load_.max_unavailable =
        std::max(maintenance_.max_unavailable.rounded_down(std::max(selected_, report_.pool_size)), 1UZ);
    if (load_.spec_error.empty() && report_.nodes == 0 && maintenance_.nodes_counted == 0) {
      load_.spec_error =
          fmt::format("{} matches no node{}", maintenance_.node_names.empty() ? "nodeSelector" : "nodeNames",
                      selected_ > 0 ? " that is older than the Maintenance" : "");
    }
    if (report_.pool_size > selected_) {
      otherwise = Hold{HoldReason::TooManyUnavailable,
                       fmt::format("the pool had {}, and has {}", count_of(report_.pool_size, "node"), selected_)};
    }
  }

  std::optional<Hold> in_line;    // Of a node that has begun, and waits for a drain's slot.
  std::optional<Hold> otherwise;  // Why it is not finished, where admission has nothing to say.

 private:
  void add_due(const MaintenanceRequest& each) {
    report_.due.push_back(each.node);
    if (const std::string why = why_busy(*each.node); why.empty()) {
      load_.requests.push_back(each);
    } else if (!otherwise) {
      otherwise = Hold{HoldReason::InMaintenance, fmt::format("node {} {}", each.node->name, why)};
    }
  }

  void add_visited(const MaintenanceRequest& each, const Visit& visit) {
    const Node& node = *each.node;
    if (visit.began >= latest_start_) {
      latest_start_ = visit.began;
      load_.latest_zone = zone_of(node);
    }
    if (!visit.is_under_way()) {
      report_.done += visit.phase == Visit::Phase::Done ? 1 : 0;
      report_.skipped += visit.is_skipped ? 1 : 0;
      if (visit.phase == Visit::Phase::Failed) {
        report_.failed.push_back(&node);
      }
      return;
    }
    report_.under_way.push_back(&node);
    // One that is held is as far as it will get, so the next zone need not wait for it.
    if (visit.phase != Visit::Phase::Held || each.is_control_plane) {
      load_.under_way.push_back(each);
    }
    const Notice* notice = notice_of(node, visit);
    if (notice != nullptr && notice->action < Action::Cordon) {
      load_.has_node_in_line = true;
      in_line = notice->hold;
    }
    if (visit.phase == Visit::Phase::Settling && node.record && !node.record->settling.workloads.empty()) {
      load_.settling = Hold{HoldReason::Settling, fmt::format("the workloads from node {} are not Ready yet: {}",
                                                              node.name, describe(node.record->settling))};
    }
  }

  const Maintenance& maintenance_;
  PoolReport& report_;
  MaintenanceLoad& load_;
  std::size_t selected_ = 0;
  Time latest_start_;
};

PoolReport::Phase phase_of(const PoolReport& report) {
  using enum PoolReport::Phase;
  const std::optional<Hold>& hold = report.admission.hold;
  if (hold && hold->reason == HoldReason::Halted) {
    return Halted;
  }
  if (!report.under_way.empty() || !report.admission.nodes.empty()) {
    return Running;
  }
  return report.due.empty() && !hold && !report.maintenance->is_standing() ? Complete : Waiting;
}

}  // namespace

std::vector<PoolReport> plan_pools(const PoolInputs& subject, const AskForMaintenance& ask, RequeueClock& clock) {
  std::vector<PoolReport> reports;
  std::vector<MaintenanceLoad> loads;
  std::vector<std::pair<std::optional<Hold>, std::optional<Hold>>> other_holds;
  for (const Maintenance* maintenance : subject.maintenances) {
    const WindowState window = window_state(maintenance->windows, clock);
    PoolReport& report =
        reports.emplace_back(PoolReport{.maintenance = maintenance, .next_window = window.next_opening});
    MaintenanceLoad& load =
        loads.emplace_back(MaintenanceLoad{.name = maintenance->name,
                                           .spec_error = maintenance->spec_error,
                                           .paused = maintenance->paused,
                                           .max_failures = maintenance->max_failures,
                                           .control_plane_problem = control_plane_problem_in(subject.nodes)});
    if (!window.is_open) {
      load.outside_window =
          Hold{HoldReason::OutsideWindow,
               "the next window opens at " + format_whole_seconds(window.next_opening.value_or(Time{}))};
    }
    if (const auto gate = subject.gates.find(maintenance->uid); gate != subject.gates.end()) {
      load.gate = gate->second;
    }
    PoolCount count(*maintenance, report, load);
    std::ranges::for_each(subject.nodes, [&](const MaintenanceRequest& each) { count.add(each); });
    count.finish();
    other_holds.emplace_back(std::move(count.in_line), std::move(count.otherwise));
  }
  Admissions admissions = ask(std::move(loads));
  for (std::size_t index = 0; index < reports.size(); ++index) {
    PoolReport& report = reports[index];
    report.admission = std::move(admissions.maintenances.at(index));
    std::optional<Hold>& hold = report.admission.hold;
    const auto& [in_line, otherwise] = other_holds[index];
    // A closed window or a pause holds nothing once nothing is left.
    if (report.due.empty() && hold && hold->reason != HoldReason::InvalidSpec && hold->reason != HoldReason::Halted) {
      hold.reset();
    }
    hold = in_line && !report.admission.is_stopped ? in_line : hold;
    hold = hold || !report.admission.nodes.empty() ? hold : otherwise;
    report.phase = phase_of(report);
  }
  return reports;
}

std::string describe_wait(const Node& node, const Visit& visit) {
  if (const Notice* notice = notice_of(node, visit); notice != nullptr && notice->hold) {
    return notice->hold->message;
  }
  if (visit.is_at_steps()) {
    return "the step " + visit.step_name;
  }
  if (!node.record || visit.phase == Visit::Phase::Draining) {
    const auto& blockers = node.record ? node.record->remaining.blockers : std::vector<Blocker>{};
    return blockers.empty() ? "" : blockers.front().pod + ": " + blockers.front().why;
  }
  return describe(node.record->settling);
}

}  // namespace lifeboat

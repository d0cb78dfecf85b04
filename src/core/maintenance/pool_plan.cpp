#include "core/maintenance/pool_plan.hpp"

#include <fmt/core.h>

#include "core/base/find.hpp"
#include "core/operation/operation_change.hpp"

namespace lifeboat {
namespace {

// Why it cannot start, whatever the limits. A cordon or a drain by hand is no reason: people do that before a reboot.
std::string why_taken(const Node& node) {
  if (node.readiness != Readiness::Ready) {
    return "is not Ready";
  }
  if (std::ranges::any_of(node.maintenances(),
                          [](const Operation& each) { return each.is_under_way() || each.holds_node(); })) {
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
  const std::string_view mark = node.busy_mark.empty() ? node.do_not_disrupt : node.busy_mark;
  return mark.empty() ? "" : fmt::format("is marked {}", mark);
}

// Counts one Maintenance's nodes, and asks admission about them.
class PoolPlanner {
 public:
  PoolPlanner(const Maintenance& maintenance, const ClusterView& cluster)
      : maintenance_(maintenance), cluster_(cluster), report_{.maintenance = &maintenance} {}

  PoolReport plan(const Hold* hold_while, std::set<const Node*>& starting, RequeueClock& clock) && {
    std::ranges::for_each(cluster_.nodes, [this](const NodeView& each) { add(each); });
    count_replacements();
    report_.max_unavailable = load_.max_unavailable =
        std::max(maintenance_.max_unavailable.rounded_down(load_.members.size() + load_.missing), 1UZ);
    load_.stopped = why_stopped(clock);
    load_.hold_while = hold_while != nullptr ? std::optional(*hold_while) : std::nullopt;
    report_.admission = admit_maintenance(load_, cluster_, starting);
    for (const NodeView* each : load_.under_way) {
      const Operation& operation = *each->node->find_operation(maintenance_.uid);
      const bool has_step_ahead =
          !operation.steps_left.empty() || (operation.is_at_steps() && !operation.step->is_taken);
      if (auto hold = has_step_ahead && each->state.phase == DrainState::Phase::Cleared
                          ? hold_on_step(*each, load_, cluster_)
                          : std::nullopt) {
        node_hold_ = report_.held_steps[each->node->name] = std::move(*hold);
      }
    }
    choose_hold();
    report_.phase = phase();
    return std::move(report_);
  }

 private:
  void add(const NodeView& view) {
    const Node& node = *view.node;
    const Operation* operation = node.find_operation(maintenance_.uid);
    // A node that has lost its label on the way is seen through all the same.
    if (!maintenance_.selects(node) && (operation == nullptr || operation->phase == Operation::Phase::Done)) {
      return;
    }
    load_.members.push_back(&view);
    if (operation == nullptr && !maintenance_.is_for(node)) {
      return;
    }
    ++report_.nodes;
    if (maintenance_.is_due(node)) {
      report_.due.push_back(&node);
      if (const std::string why = why_taken(node); why.empty()) {
        load_.requests.push_back(&view);
      } else if (!other_hold_) {
        other_hold_ = Hold{HoldReason::InMaintenance, fmt::format("node {} {}", node.name, why)};
      }
    } else if (operation != nullptr) {
      add_begun(view, *operation);
    }
  }

  void add_begun(const NodeView& view, const Operation& operation) {
    const Node& node = *view.node;
    if (operation.began >= latest_start_) {
      latest_start_ = operation.began;
      load_.latest_zone = zone_of(node);
    }
    report_.done += operation.phase == Operation::Phase::Done ? 1 : 0;
    report_.skipped += operation.is_skipped ? 1 : 0;
    if (operation.phase == Operation::Phase::Failed) {
      report_.failed.push_back(&node);
    }
    if (!operation.is_under_way()) {
      return;
    }
    report_.under_way.push_back(&node);
    // A node that is held is as far as it will get, so the next zone need not wait for it.
    if (operation.phase != Operation::Phase::Held || view.is_control_plane()) {
      load_.under_way.push_back(&view);
    }
    if (const Notice* notice = notice_of(node, operation); notice != nullptr && notice->action < Action::Cordon) {
      load_.has_node_in_line = true;
      node_hold_ = notice->hold;
    }
  }

  // A Node that has been replaced is gone, and its pool is short of one until the next joins.
  void count_replacements() {
    const std::size_t selected = load_.members.size();
    if (!maintenance_.replaces()) {
      return;
    }
    if (!report_.due.empty() || !report_.under_way.empty() || selected < maintenance_.pool_size) {
      report_.pool_size = std::max(maintenance_.pool_size, selected);
      load_.missing = report_.pool_size - selected;
    }
    if (!maintenance_.is_standing() && maintenance_.nodes_counted > report_.nodes) {
      report_.done += maintenance_.nodes_counted - report_.nodes;
      report_.nodes = maintenance_.nodes_counted;
    }
    if (load_.missing > 0) {
      other_hold_ = Hold{HoldReason::TooManyUnavailable,
                         fmt::format("the pool had {}, and has {}", count_of(report_.pool_size, "node"), selected)};
    }
  }

  std::optional<Hold> why_stopped(RequeueClock& clock) {
    using enum HoldReason;
    const WindowState window = window_state(maintenance_.windows, clock);
    report_.next_window = window.next_opening;
    if (!maintenance_.spec_error.empty()) {
      return Hold{InvalidSpec, maintenance_.spec_error};
    }
    if (report_.nodes == 0 && maintenance_.nodes_counted == 0) {
      return Hold{InvalidSpec,
                  fmt::format("{} matches no node{}", maintenance_.node_names.empty() ? "nodeSelector" : "nodeNames",
                              load_.members.empty() ? "" : " that is older than the Maintenance")};
    }
    if (report_.failed.size() > maintenance_.max_failures) {
      return Hold{Halted, fmt::format("{} failed, and maxFailures allows {}. `lifeboat restore NODE` clears a failure",
                                      count_of(report_.failed.size(), "node"), maintenance_.max_failures)};
    }
    if (maintenance_.paused) {
      return Hold{Paused, fmt::format("Maintenance {} is paused", maintenance_.name)};
    }
    return window.is_open
               ? std::nullopt
               : std::optional(Hold{OutsideWindow, "the next window opens at " +
                                                       format_whole_seconds(window.next_opening.value_or(Time{}))});
  }

  // The status has room for one hold.
  void choose_hold() {
    std::optional<Hold>& hold = report_.admission.hold;
    // A closed window or a pause holds nothing once nothing is left.
    if (report_.due.empty() && hold && hold->reason != HoldReason::InvalidSpec && hold->reason != HoldReason::Halted) {
      hold.reset();
    }
    if (node_hold_ && !report_.admission.is_stopped) {
      hold = node_hold_;
    } else if (!hold && report_.admission.nodes.empty()) {
      hold = other_hold_;
    }
  }

  [[nodiscard]] PoolReport::Phase phase() const {
    using enum PoolReport::Phase;
    const std::optional<Hold>& hold = report_.admission.hold;
    if (hold && hold->reason == HoldReason::Halted) {
      return Halted;
    }
    if (!report_.under_way.empty() || !report_.admission.nodes.empty()) {
      return Running;
    }
    return report_.due.empty() && !hold && !maintenance_.is_standing() ? Complete : Waiting;
  }

  const Maintenance& maintenance_;
  const ClusterView& cluster_;
  PoolReport report_;
  MaintenanceLoad load_;
  Time latest_start_;
  std::optional<Hold> node_hold_;   // Of a node that has begun, and waits for a drain slot or for its step.
  std::optional<Hold> other_hold_;  // Why the Maintenance is not finished, where admission has nothing to say.
};

}  // namespace

std::vector<PoolReport> plan_pools(const std::vector<const Maintenance*>& maintenances, const ClusterView& cluster,
                                   const std::map<std::string, Hold>& hold_while, RequeueClock& clock) {
  std::vector<PoolReport> reports;
  reports.reserve(maintenances.size());
  std::set<const Node*> starting;
  for (const Maintenance* each : maintenances) {
    reports.push_back(PoolPlanner(*each, cluster).plan(find_value(hold_while, each->uid), starting, clock));
  }
  return reports;
}

std::string describe_wait(const Node& node, const PoolReport& report) {
  const Operation& operation = *node.find_operation(report.maintenance->uid);
  if (const Notice* notice = notice_of(node, operation); notice != nullptr && notice->hold) {
    return notice->hold->message;
  }
  if (const Hold* hold = find_value(report.held_steps, node.name)) {
    return hold->message;
  }
  if (operation.is_at_steps()) {
    return "the step " + operation.step->name;
  }
  if (!node.record || operation.phase == Operation::Phase::Draining) {
    const auto& blockers = node.record ? node.record->remaining.blockers : std::vector<Blocker>{};
    return blockers.empty() ? "" : blockers.front().pod + ": " + blockers.front().why;
  }
  return describe(node.record->settling);
}

}  // namespace lifeboat

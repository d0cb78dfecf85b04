#include "core/maintenance/pool_plan.hpp"

#include <fmt/core.h>

#include "core/base/find.hpp"
#include "core/maintenance/pool_health.hpp"
#include "core/operation/operation_change.hpp"

namespace lifeboat {
namespace {

// Why it cannot start, whatever the limits. A cordon or a drain by hand is no reason: people do that before a reboot.
std::string why_taken(const Node& node, const std::string& uid) {
  const Operation* own = node.find_operation(uid);
  if (node.readiness != Readiness::Ready) {
    return "is not Ready";
  }
  if (std::ranges::any_of(node.maintenances(), [&](const Operation& each) {
        return &each != own && (each.is_under_way() || each.holds_node());
      })) {
    return "is in another Maintenance";
  }
  for (const Notice& each : node.notices) {
    if (each.is_active() && each.kind != NoticeKind::Manual && (own == nullptr || &each != notice_of(node, *own)) &&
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
  PoolPlanner(const Maintenance& maintenance, const ClusterView& cluster, RequeueClock& clock)
      : maintenance_(maintenance), cluster_(cluster), clock_(clock), report_{.maintenance = &maintenance} {}

  PoolReport plan(const PoolAnswers& answers, std::set<const Node*>& starting) && {
    report_.records = plan_records(maintenance_, cluster_, value_at(answers.replacements, maintenance_.uid), clock_);
    load_.takes_control_plane_first = maintenance_.takes_control_plane_first;
    std::ranges::for_each(cluster_.nodes, [this](const NodeView& each) { add(each); });
    std::ranges::for_each(report_.records.gone, [this](const GoneNode& each) { add_gone(each); });
    add_up();
    load_.stopped = why_stopped();
    set_if_empty(load_.between_nodes, hold_for_soak());
    if (const Hold* hold = find_value(answers.hold_while, maintenance_.uid)) {
      load_.hold_while = *hold;
    }
    report_.admission = admit_maintenance(load_, cluster_, starting);
    std::ranges::for_each(load_.under_way, [this](const NodeView* each) { admit_step(*each); });
    choose_hold();
    report_.phase = phase();
    judge_health(report_, clock_);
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
    report_.members.push_back(&node);
    if (operation == nullptr && (!maintenance_.is_for(node) || report_.records.resumed.contains(node.name))) {
      return;
    }
    const bool is_due = maintenance_.is_due(node, clock_);
    if (is_due) {
      report_.due.push_back(&node);
      if (const std::string why = why_taken(node, maintenance_.uid); why.empty()) {
        load_.requests.push_back(&view);
      } else if (!other_hold_) {
        other_hold_ = Hold{HoldReason::InMaintenance, fmt::format("node {} {}", node.name, why)};
      }
    } else if (operation != nullptr) {
      add_begun(view, *operation);
    }
    if (view.is_control_plane() && maintenance_.takes_control_plane_first) {
      hold_workers_for(node, is_due ? nullptr : operation, is_due);
    }
  }

  // A kubelet must not be newer than any API server, so to skip a control-plane node lets no worker go either.
  void hold_workers_for(const Node& node, const Operation* operation, bool is_due) {
    const bool is_left_undone = operation != nullptr && !maintenance_.tries_again(*operation) &&
                                (operation->phase == Operation::Phase::Failed || operation->is_skipped);
    if (is_due || is_left_undone) {
      load_.before_workers =
          Hold{HoldReason::ControlPlane,
               fmt::format("control-plane node {} goes first{}", node.name,
                           is_due ? "" : ", and is not done. Run `lifeboat retry` on it, or set controlPlane: Last")};
    }
  }

  void add_gone(const GoneNode& gone) {
    using enum GoneNode::State;
    report_.skipped += gone.state == Skipped ? 1 : 0;
    halting_failures_ += gone.state == Failed ? 1 : 0;
    if (gone.state == Skipped) {
      return;
    }
    load_.missing.push_back(fmt::format("{} ({})", gone.name, gone.message));
    const std::string message = fmt::format("node {} is gone: {}", gone.name, gone.message);
    if (gone.state != Failed) {
      other_hold_ = Hold{HoldReason::TooManyUnavailable, message};
    }
    if (gone.is_control_plane) {
      load_.between_nodes = Hold{HoldReason::ControlPlane, "control-plane " + message};
    }
  }

  void add_up() {
    const std::size_t size = load_.members.size() + load_.missing.size();
    report_.max_unavailable = load_.max_unavailable = std::max(maintenance_.max_unavailable.rounded_down(size), 1UZ);
    if (maintenance_.replaces() && (!report_.due.empty() || report_.count_under_way() + report_.count_failed() > 0)) {
      // While a machine is being replaced, the pool may have both its Node and the next.
      const bool is_between_nodes = report_.records.records.open.empty() || maintenance_.pool_size == 0;
      report_.pool_size = is_between_nodes ? size : maintenance_.pool_size;
    }
    if (maintenance_.is_standing()) {
      report_.nodes = size;
      return;
    }
    const std::size_t done = report_.records.records.done.size();
    report_.done = done + report_.count_gone(GoneNode::State::Replaced);
    report_.nodes = done + report_.skipped + report_.due.size() + report_.count_under_way() + report_.count_failed();
    report_.left = std::max(maintenance_.nodes_counted, report_.nodes) - report_.nodes;
  }

  std::optional<Hold> hold_for_soak() {
    const Time until = report_.records.records.last_done.value_or(Time{}) + maintenance_.soak;
    if (maintenance_.soak == 0s || clock_.reached_or_requeue(until)) {
      return std::nullopt;
    }
    return Hold{HoldReason::Soaking, "the last node soaks until " + format_whole_seconds(until)};
  }

  void admit_step(const NodeView& view) {
    const Operation& operation = *view.node->find_operation(maintenance_.uid);
    const bool has_step_ahead = !operation.steps_left.empty() || (operation.is_at_steps() && !operation.step->is_taken);
    if (!has_step_ahead || (view.state.phase != DrainState::Phase::Cleared && !operation.surges)) {
      return;
    }
    if (auto hold = report_.is_outside_window ? hold_for_window() : hold_on_step(view, load_, cluster_)) {
      node_hold_ = report_.held_steps[view.node->name] = std::move(*hold);
    }
  }

  [[nodiscard]] std::optional<Hold> hold_for_window() const {
    return Hold{HoldReason::OutsideWindow,
                "the next window opens at " + format_whole_seconds(report_.next_window.value_or(Time{}))};
  }

  void add_begun(const NodeView& view, const Operation& operation) {
    const Node& node = *view.node;
    if (operation.began >= latest_start_) {
      latest_start_ = operation.began;
      load_.latest_zone = zone_of(node);
    }
    report_.done += operation.phase == Operation::Phase::Done && !operation.is_skipped ? 1 : 0;
    report_.skipped += operation.is_skipped ? 1 : 0;
    if (operation.phase == Operation::Phase::Failed) {
      report_.failed.push_back(&node);
      halting_failures_ += maintenance_.tries_again(operation) ? 0 : 1;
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

  std::optional<Hold> why_stopped() {
    using enum HoldReason;
    const WindowState window = window_state(maintenance_.windows, clock_);
    report_.is_outside_window = !window.is_open;
    report_.next_window = window.next_opening;
    if (!maintenance_.spec_error.empty()) {
      return Hold{InvalidSpec, maintenance_.spec_error};
    }
    if (maintenance_.has_outdated_crd) {
      return Hold{MissingPrerequisite,
                  "the CRD of Maintenance is older than this release, so a node that is lost would be forgotten. Apply "
                  "the chart's crds/"};
    }
    if (report_.nodes == 0 && maintenance_.nodes_counted == 0) {
      return Hold{InvalidSpec,
                  fmt::format("{} matches no node{}", maintenance_.node_names.empty() ? "nodeSelector" : "nodeNames",
                              load_.members.empty() ? "" : " that is older than the Maintenance")};
    }
    if (halting_failures_ > maintenance_.max_failures) {
      return Hold{Halted, fmt::format("{} failed, and maxFailures allows {}. `lifeboat retry NODE` runs its steps "
                                      "again, and `lifeboat restore NODE` skips it",
                                      count_of(halting_failures_, "node"), maintenance_.max_failures)};
    }
    if (maintenance_.paused) {
      return Hold{Paused, fmt::format("Maintenance {} is paused", maintenance_.name)};
    }
    return window.is_open ? std::nullopt : hold_for_window();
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
    if (report_.count_under_way() > 0 || !report_.admission.nodes.empty()) {
      return Running;
    }
    if (!report_.due.empty() || hold || maintenance_.is_standing() || maintenance_.has_outdated_crd) {
      return Waiting;
    }
    return report_.done > 0 && report_.done == report_.nodes ? Complete : Incomplete;
  }

  const Maintenance& maintenance_;
  const ClusterView& cluster_;
  RequeueClock& clock_;
  PoolReport report_;
  std::size_t halting_failures_ = 0;
  MaintenanceLoad load_;
  Time latest_start_;
  std::optional<Hold> node_hold_;   // Of a node that has begun, and waits for a drain slot or for its step.
  std::optional<Hold> other_hold_;  // Why the Maintenance is not finished, where admission has nothing to say.
};

}  // namespace

std::vector<PoolReport> plan_pools(const std::vector<const Maintenance*>& maintenances, const ClusterView& cluster,
                                   const PoolAnswers& answers, RequeueClock& clock) {
  std::vector<PoolReport> reports;
  reports.reserve(maintenances.size());
  std::set<const Node*> starting;
  for (const Maintenance* each : maintenances) {
    reports.push_back(PoolPlanner(*each, cluster, clock).plan(answers, starting));
  }
  return reports;
}

std::string describe_progress(const PoolReport& report) {
  std::string text = fmt::format("{} of {} done", report.done, count_of(report.nodes, "node"));
  for (const auto& [count, what] : {std::pair(report.skipped, "skipped"), std::pair(report.count_failed(), "failed"),
                                    std::pair(report.left, "more left the pool before their turn")}) {
    text += count > 0 ? fmt::format(", {} {}", count, what) : "";
  }
  return text;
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
    return operation.waiting_for.empty() ? "the step " + operation.step->name : operation.waiting_for;
  }
  if (!node.record || operation.phase == Operation::Phase::Draining) {
    const auto& blockers = node.record ? node.record->remaining.blockers : std::vector<Blocker>{};
    return blockers.empty() ? "" : blockers.front().pod + ": " + blockers.front().why;
  }
  return describe(node.record->settling);
}

}  // namespace lifeboat

#include "core/maintenance/visit_plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/repair/step_progress.hpp"

namespace lifeboat {
namespace {

using enum Visit::Phase;

// What kept a controller away may have kept the node's news away too.
constexpr Duration time_to_hear_again = 1min;

// Its machine is about to go, or is in other hands.
bool is_claimed(const Node& node) {
  return node.is_deleted ||
         std::ranges::any_of(std::array{NoticeKind::SpotInterruption, NoticeKind::StateChange, NoticeKind::ASGLifecycle,
                                        NoticeKind::MachineDeletion, NoticeKind::Repair},
                             [&](NoticeKind kind) { return node.has_notice(kind); });
}

class VisitPlanner {
 public:
  VisitPlanner(const VisitCase& subject, RequeueClock& clock)
      : subject_(subject), node_(subject.node), visit_(subject.visit), clock_(clock) {}

  VisitDecision plan() && {
    if (is_to_be_dropped()) {
      return {};
    }
    switch (visit_.phase) {
      case Draining:
        follow_drain();
        break;
      case Stepping:
        follow_step();
        break;
      case Returning:
        follow_return();
        break;
      case Settling:
      case Held:
        follow_settling();
        break;
      case Done:
      case Failed:
        break;
    }
    return {.visit = std::move(visit_), .order = order_};
  }

 private:
  [[nodiscard]] bool has_started() const {
    const Notice* notice = notice_of(node_, visit_);
    return notice != nullptr && notice->action >= (visit_.only_cordons ? Action::Cordon : Action::Drain);
  }

  [[nodiscard]] bool changes_boot() const {
    return visit_.step && (traits_of(*visit_.step).reboots || traits_of(*visit_.step).terminates);
  }

  [[nodiscard]] bool has_new_boot() const { return !node_.boot_id.empty() && node_.boot_id != visit_.boot_id; }

  [[nodiscard]] bool is_back() const {
    return node_.readiness == Readiness::Ready && (!changes_boot() || has_new_boot());
  }

  [[nodiscard]] bool is_to_be_dropped() const {
    if (!subject_.is_called_off) {
      return visit_.phase == Draining && subject_.is_stopped && !has_started();
    }
    const bool may_be_touched =
        visit_.is_touched || subject_.step_was_taken || subject_.step_object || subject_.maybe_asked;
    // No step has begun while it drains, whatever else the annotation says.
    return !visit_.holds_node() || !may_be_touched || visit_.phase == Draining || visit_.phase == Held ||
           (visit_.phase == Failed && changes_boot() && is_back());
  }

  bool has_run_out() {
    return visit_.until &&
           clock_.reached_or_requeue(std::max(
               *visit_.until, subject_.responsible_since + std::min(time_to_hear_again, visit_.return_timeout)));
  }

  void end(Visit::Phase phase) {
    visit_.phase = phase;
    visit_.ended = clock_.now();
    visit_.until.reset();
    visit_.steps_left.clear();
    // The condition may have come and gone on the way, as when a step has installed a kernel.
    visit_.cause = subject_.maintenance != nullptr ? subject_.maintenance->cause_on(node_) : std::nullopt;
  }

  void fail(const std::string& why) {
    visit_.stays_cordoned = visit_.phase != Draining && visit_.phase != Settling;
    visit_.failure = excerpt(why, 600);
    end(Failed);
  }

  // A Pause stops the clock, which then starts afresh.
  void keep_time(Duration allowed) {
    visit_.until = subject_.is_paused || allowed == 0s ? std::nullopt
                                                       : std::optional(visit_.until.value_or(clock_.now() + allowed));
  }

  [[nodiscard]] bool may_take_step() const {
    return subject_.drain.phase == DrainState::Phase::Cleared && !subject_.drain.is_paused && !subject_.is_paused &&
           node_.readiness == Readiness::Ready && !is_claimed(node_);
  }

  void go_on() {
    const Maintenance* maintenance = subject_.maintenance;
    if (maintenance != nullptr && !maintenance->spec_error.empty() && !subject_.is_called_off) {
      return;
    }
    for (std::vector<std::string>& left = visit_.steps_left; !left.empty(); left.erase(left.begin())) {
      const Step* step = maintenance != nullptr ? maintenance->find_step(left.front()) : nullptr;
      if (step != nullptr && !traits_of(step->kind).only_marks) {
        if (may_take_step()) {
          begin(*step);
          left.erase(left.begin());
        }
        return;
      }
      if (step != nullptr && left.size() == 1) {
        visit_.phase = Held;
        visit_.until.reset();
        left.clear();
        return;
      }
    }
    visit_.phase = Settling;
    visit_.until = clock_.now() + visit_.return_timeout;
  }

  void begin(const Step& step) {
    visit_.phase = Stepping;
    visit_.step = step.kind;
    visit_.step_name = step.name();
    visit_.step_began = clock_.now();
    visit_.step_taken = false;
    visit_.boot_id = node_.boot_id;
    visit_.until = clock_.now() + time_for(step);
  }

  [[nodiscard]] Duration time_for(const Step& step) const {
    return traits_of(step.kind).is_action ? step.timeout : visit_.return_timeout;
  }

  void follow_drain() {
    // A person who sees what blocks the drain can still force it.
    if (const Maintenance& maintenance = *subject_.maintenance; maintenance.spec_error.empty()) {
      visit_.force = maintenance.force;
      visit_.only_reboots = maintenance.only_reboots();
    }
    if (!has_started()) {
      return;
    }
    if (visit_.only_cordons || subject_.drain.phase == DrainState::Phase::Cleared) {
      go_on();
    }
    if (visit_.phase != Draining || subject_.drain.is_loading_constraints) {
      return;
    }
    const Duration allowed = subject_.maintenance->give_up_drain_after;
    keep_time(subject_.drain.is_paused ? 0s : allowed);
    if (visit_.until && clock_.reached_or_requeue(*visit_.until)) {
      fail(fmt::format("it was not drained and Ready within giveUpDrainAfter, {}. {}", format_duration(allowed),
                       subject_.drain.blockers));
    }
  }

  void follow_step() {
    const bool shows = subject_.step_was_taken || subject_.step_object || (changes_boot() && has_new_boot());
    if (!visit_.step_taken && !shows) {
      ask_for_step();
      return;
    }
    visit_.step_taken = true;
    visit_.is_touched = true;
    const StepObjectState step_object = subject_.step_object.value_or(StepObjectState{});
    // A reboot can well kill its own Job, so that says nothing.
    if (changes_boot() || step_object.phase == StepObjectState::Phase::Succeeded) {
      visit_.phase = Returning;
      visit_.until = clock_.now() + visit_.return_timeout;
      return;
    }
    visit_.until = visit_.until.value_or(clock_.now() + visit_.return_timeout);
    if (step_object.phase == StepObjectState::Phase::Failed) {
      fail(fmt::format("the step {} has failed: see {}", visit_.step_name, step_object.what));
    } else if (has_run_out()) {
      fail(fmt::format(
          "the step {} has not finished within its timeout{}", visit_.step_name,
          step_object.phase == StepObjectState::Phase::Podless ? ": " + step_object.what + " has no pod" : ""));
    }
  }

  void ask_for_step() {
    const Step* step = subject_.maintenance != nullptr ? subject_.maintenance->find_step(visit_.step_name) : nullptr;
    keep_time(step != nullptr ? time_for(*step) : visit_.return_timeout);
    if (has_run_out()) {
      fail(fmt::format("the step {} could not be taken in time{}", visit_.step_name,
                       subject_.read_error.empty() ? "" : ": " + subject_.read_error));
      return;
    }
    // Only an owner's reboot does harm if it is asked for twice.
    const bool may_be_under_way = step != nullptr && traits_of(step->kind).reboots && subject_.owner_takes_step &&
                                  subject_.maybe_asked &&
                                  !clock_.reached_or_requeue(*subject_.maybe_asked + time_for_reboot_to_show);
    if (step != nullptr && step->kind == visit_.step && may_take_step() && !may_be_under_way) {
      order_ = step;
    }
  }

  void follow_return() {
    if (is_back()) {
      go_on();
    } else if (has_run_out()) {
      const bool terminates = visit_.step && traits_of(*visit_.step).terminates;
      const std::string_view state = node_.readiness == Readiness::Ready ? "is still on its old boot" : "is not Ready";
      fail(fmt::format("it {} {} after the step {}, which is its returnTimeout", terminates ? "is still there" : state,
                       format_duration(visit_.return_timeout), visit_.step_name));
    }
  }

  void follow_settling() {
    const lifeboat::Settling settling = node_.record ? node_.record->settling : lifeboat::Settling{};
    // A restore starts the wait again, so what timed out before it does not count.
    const bool is_restored = !node_.record || node_.record->stage == Stage::Settle ||
                             std::ranges::any_of(node_.notices, [](const Notice& each) {
                               return each.is_active() && each.action >= Action::Cordon;
                             });
    if (is_restored && settling.has_timed_out) {
      fail(fmt::format("its workloads are not Ready after {}: {}", format_duration(settling.timeout),
                       describe(settling)));
    } else if (visit_.phase == Held) {
      return;
    } else if (node_.readiness != Readiness::Ready && has_run_out()) {
      fail("it has not stayed Ready");
    } else if (is_restored && settling.workloads.empty() && node_.readiness == Readiness::Ready) {
      end(Done);
      visit_ = {.uid = visit_.uid,
                .maintenance = visit_.maintenance,
                .controller = visit_.controller,
                .phase = Done,
                .began = visit_.began,
                .cause = visit_.cause,
                .ended = visit_.ended};
    }
  }

  const VisitCase& subject_;
  const Node& node_;
  Visit visit_;
  RequeueClock& clock_;
  const Step* order_ = nullptr;
};

}  // namespace

VisitDecision plan_visit(const VisitCase& subject, RequeueClock& clock) {
  assert_that(subject.maintenance != nullptr || subject.is_called_off, "a visit without its Maintenance is called off");
  return VisitPlanner(subject, clock).plan();
}

}  // namespace lifeboat

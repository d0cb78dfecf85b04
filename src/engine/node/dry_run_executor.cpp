#include <algorithm>
#include <set>

#include "core/forecast/rehearsal.hpp"
#include "engine/node/plan_executor.hpp"
#include "engine/pods/workload_set.hpp"

namespace lifeboat::engine {
namespace {

class DryRunExecutor final : public PlanExecutor {
 public:
  using PlanExecutor::PlanExecutor;

  void describe(NodeSnapshot& snapshot) override {
    if (drain_) {
      drain_->describe(snapshot);
    }
    if (snapshot.workload) {
      snapshot.workload->is_complete = true;  // There will be no cordon for the list of pods to wait for.
    }
  }

  [[nodiscard]] Status status() const override { return {.next_look = rehearsal_ ? rehearsal_->due : std::nullopt}; }

 private:
  struct Rehearsal {
    Rehearsal(SharedCaches& caches, std::function<void()> wake, std::optional<Instant> until)
        : workloads(caches, std::move(wake)), due(until) {}

    WorkloadSet workloads;
    std::map<std::string, BudgetWatch::Waiter> budgets;
    std::optional<Instant> due;  // Unset once it has been reported.
  };

  void execute(const Node& stored, const NodeSnapshot& snapshot, const Plan& plan, Time now) override {
    for (const Notice& notice : plan.node.notices) {
      if (notice.is_active()) {
        say("notice " + notice.name,
            fmt::format("Dry run: {} notice: {}", name_of(notice.kind), lifeboat::describe(notice)));
      }
    }
    if (plan.drains()) {
      say("drain", "Dry run: the node would have been cordoned and drained");
    } else if (plan.resolved.terms.action == Action::Cordon) {
      say("cordon", "Dry run: the node would have been cordoned");
    } else if (stored.record && !plan.node.record) {
      say("restore", "Dry run: the node would have been restored");
    }
    if (plan.drains() && snapshot.workload) {
      std::ranges::for_each(snapshot.workload->pods, [&](const Pod* pod) { log_pod(*pod, plan.window, now); });
    }
    if (!plan.drains()) {
      rehearsal_.reset();
    } else if (snapshot.workload && context_.services.reporter.posts_events()) {
      rehearse_once(snapshot.workload->pods, plan, now);
    }
    said_before_ = std::exchange(said_now_, {});
  }

  // It reads all that a drain might, and makes do with what it has after a while.
  void rehearse_once(const std::vector<const Pod*>& pods, const Plan& plan, Time now) {
    constexpr Duration time_to_read = 10s;
    const Services& services = context_.services;
    const auto wake = [this] { context_.wake(); };
    if (!rehearsal_) {
      rehearsal_.emplace(services.caches, wake, services.loop.now() + time_to_read);
    }
    if (!rehearsal_->due) {
      return;
    }
    WantedWorkloads wanted;
    std::map<std::string, std::vector<const Budget*>> budgets;
    bool is_read = !plan.holds_pods_back;
    for (const Pod* pod : pods) {
      if (const auto id = workload_id_of(*pod)) {
        wanted[*id] = id->is_job() ? WorkloadDetail::Owner : WorkloadDetail::Dependencies;
      }
      const auto& cache =
          rehearsal_->budgets.try_emplace(pod->namespace_name, services.caches.budgets(pod->namespace_name), wake)
              .first->second.budgets();
      is_read = is_read && cache.state() != kube::CacheState::Loading;
      budgets[pod->namespace_name] = cache.pointers();
    }
    rehearsal_->workloads.want(wanted, pods);
    const WorkloadViews views = rehearsal_->workloads.views();
    is_read = is_read && std::ranges::all_of(views, [&](const auto& entry) {
                return entry.second.known >= wanted.at(entry.first) || !entry.second.refusal.empty();
              });
    if (is_read || services.loop.now() >= rehearsal_->due) {
      for (const KubeEvent& each : rehearse(plan, pods, views, budgets, services.policy, now)) {
        context_.emit_event(each);
      }
      rehearsal_.emplace(services.caches, wake, std::nullopt);
    }
  }

  void log_pod(const Pod& pod, const EvictionWindow& window, Time now) {
    const Handling handling = handling_of(pod, window.rules);
    if (handling.treatment == Treatment::Stay) {
      return;
    }
    Fields fields = {{"pod", pod.full_name()},
                     {"order", std::to_string(handling.order)},
                     {"grace", format_duration(grace_for(pod, window, now))}};
    if (const auto last_safe = last_safe_moment(pod, window)) {
      fields.push_back({.key = "at_the_latest", .value = format_whole_seconds(*last_safe)});
    }
    say("pod " + pod.uid,
        handling.treatment == Treatment::Wait ? "Dry run: would wait for a pod" : "Dry run: would evict a pod", fields);
  }

  void say(const std::string& key, std::string_view message, const Fields& fields = {}) {
    said_now_.insert(key);
    if (!said_before_.contains(key)) {
      context_.log.info(message, fields);
    }
  }

  std::optional<Rehearsal> rehearsal_;
  std::set<std::string> said_before_;
  std::set<std::string> said_now_;
};

}  // namespace

std::unique_ptr<PlanExecutor> make_dry_run_executor(NodeContext& context) {
  return std::make_unique<DryRunExecutor>(context);
}

}  // namespace lifeboat::engine

#include <algorithm>
#include <set>

#include "engine/node/plan_executor.hpp"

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

 private:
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
    said_before_ = std::exchange(said_now_, {});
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

  std::set<std::string> said_before_;
  std::set<std::string> said_now_;
};

}  // namespace

std::unique_ptr<PlanExecutor> make_dry_run_executor(NodeContext& context) {
  return std::make_unique<DryRunExecutor>(context);
}

}  // namespace lifeboat::engine

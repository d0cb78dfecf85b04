#include "core/pods/pod_plan.hpp"
#include "engine/node/plan_executor.hpp"

namespace lifeboat::engine {

void measure_change(Metrics& metrics, const Node& before, const Node& after, Time now) {
  const Notice* cause = nullptr;
  for (const Notice& notice : after.notices) {
    const Notice* old = before.find_notice(notice.name);
    if (notice.is_active() && (old == nullptr || (old->action == Action::None && notice.action != Action::None))) {
      metrics.add(metric::notices, {name_of(notice.kind)});
    }
    if (old == nullptr && notice.issued) {
      metrics.observe(metric::delivery_seconds, {name_of(notice.kind)}, notice.seen - *notice.issued);
    }
    if (notice.is_active() && notice.action >= Action::Cordon && (cause == nullptr || notice.seen > cause->seen)) {
      cause = &notice;
    }
  }
  if (cause != nullptr && after.record && !before.record) {
    metrics.observe(metric::cordon_seconds, {name_of(cause->kind)}, now - cause->seen);
  }
}

void measure_progress(Metrics& metrics, const Progress& before, const Plan& plan) {
  if (!plan.is_ours()) {
    return;
  }
  const Progress& after = plan.progress;
  if (plan.drains() && after.finished && !before.finished) {
    metrics.observe(metric::drain_seconds, {name_of(plan.resolved.causes.front().kind)},
                    *after.finished - plan.window.started);
  }
  if (after.deadline_missed && !before.deadline_missed) {
    metrics.add(metric::pods_lost, {}, static_cast<double>(plan.pods.left.size()));
    measure_harm(metrics, left_at_deadline(plan.pods, {}));
  }
}

void measure_harm(Metrics& metrics, const HurtPods& pods) {
  for (const auto& [key, pod] : pods) {
    const std::string space = key.substr(0, key.find('/'));
    for (const std::string& harm : pod.names_of_harms()) {
      const bool is_named = metrics.has_room(metric::pods_hurt, {space, pod.workload, harm});
      metrics.add(metric::pods_hurt, {is_named ? space : "other", is_named ? pod.workload : "other", harm});
    }
  }
}

}  // namespace lifeboat::engine

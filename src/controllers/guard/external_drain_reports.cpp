#include "controllers/guard/external_drains.hpp"
#include "core/report/events.hpp"
#include "engine/node/plan_executor.hpp"

namespace lifeboat::guard {
namespace {

void measure_holds(Metrics& metrics, const ExternalDrain& before, const ExternalDrain& after, Time now) {
  const auto is_held_in = [](const ExternalDrain& drain, const HeldEviction& entry) {
    const HeldEviction* found = drain.find_held(entry.uid);
    return found != nullptr && found->end.empty();
  };
  for (const HeldEviction& each : after.held) {
    if (each.end.empty() && !is_held_in(before, each)) {
      metrics.add(metric::guard_holds, {name_in(block_reason_names, each.reason)});
    }
  }
  for (const HeldEviction& each : before.held) {
    if (each.end.empty() && !is_held_in(after, each)) {
      const HeldEviction* ended = after.find_held(each.uid);
      // A node can write its own record, and each new text would be a new series.
      const bool is_known = ended != nullptr && std::ranges::count(hold_end::all, ended->end) > 0;
      const std::string_view end = is_known ? std::string_view(ended->end) : hold_end::pod_gone;
      metrics.observe(metric::guard_hold_seconds, {end}, std::max(now - each.since, 0ms));
    }
  }
}

}  // namespace

void report_external_drain(engine::Reporter& reporter, ClusterCaches& caches, const Log& log, const Node& node,
                           const ExternalDrain* before, const ExternalDrain* after) {
  static const ExternalDrain none;
  const ExternalDrain& old = before != nullptr ? *before : none;
  measure_holds(caches.client.metrics(), old, after != nullptr ? *after : none, caches.client.now());
  if (after == nullptr) {
    return;
  }
  const auto emit = [&](const KubeEvent& event) { reporter.emit_event(log.with("node_name", node.name), node, event); };
  if (before == nullptr) {
    emit(external_drain_event(*after));
  }
  for (const HeldEviction& each : after->held) {
    if (const HeldEviction* known = old.find_held(each.uid);
        is_unprotected(each) && (known == nullptr || !is_unprotected(*known))) {
      emit(unprotected_event(each));
    }
  }
  for (const WorkloadHistory& each : after->history.workloads) {
    const WorkloadHistory* known =
        each.has_event ? find_by(old.history.workloads, each.id, &WorkloadHistory::id) : &each;
    if (known == nullptr || known->has_event != each.has_event) {
      const WorkloadView view = caches.view_of(each.id);
      reporter.record(engine::reference_to(each.id, &view), workload_event(each, node, *after));
    }
  }
  HurtPods news = after->history.hurt;
  std::erase_if(news, [&](const auto& entry) { return old.history.hurt.contains(entry.first); });
  engine::measure_harm(caches.client.metrics(), news);
}

}  // namespace lifeboat::guard

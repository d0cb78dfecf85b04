#include "engine/node/dry_run_log.hpp"

#include <fmt/core.h>

#include <utility>

namespace lifeboat::engine {

void DryRunLog::narrate(const Node& stored, const NodeSnapshot& snapshot, const Plan& plan, Time now) {
  for (const Notice& notice : plan.node.notices) {
    if (notice.is_active()) {
      say("notice " + notice.name, fmt::format("Dry run: {} notice: {}", name_of(notice.kind), describe(notice)));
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
    for (const Pod* pod : snapshot.workload->pods) {
      narrate_pod(*pod, plan.window, now);
    }
  }
  said_before_ = std::exchange(said_now_, {});
}

void DryRunLog::narrate_pod(const Pod& pod, const EvictionWindow& window, Time now) {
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

void DryRunLog::say(const std::string& key, std::string_view message, const Fields& fields) {
  said_now_.insert(key);
  if (!said_before_.contains(key)) {
    log_.info(message, fields);
  }
}

}  // namespace lifeboat::engine

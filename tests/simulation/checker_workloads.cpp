#include <fmt/core.h>

#include "checker.hpp"

// The promises about workloads: that a drain which can wait is no harsher than a rollout, and lets them settle.
namespace lifeboat::simulation {
namespace {

// The documented figures, stated again so that a change to the product's shows here.
constexpr Duration near_deadline = 10min;
constexpr Duration settle_timeout = 10min;
constexpr Duration time_to_warn = 20s;

bool serves(const Object& pod) { return !pod.is_deleted() && pod.status_of("Ready") == "True"; }

json::value record_on(const Object& node) {
  return parse_json(node.annotation("lifeboat.sh/evacuation").text()).value_or(nullptr);
}

}  // namespace

const App* Checker::app_of(const Object& pod) const {
  const App* app = find_by(scenario_.apps, pod.label("app").text(), &App::name);
  return app != nullptr && app->has_replicas() ? app : nullptr;
}

std::int64_t Checker::count_missing(const App& app) const {
  return std::ssize(app.nodes) - std::ranges::count_if(store_.all("pods"), [&](const auto& entry) {
           return entry.second.label("app").text() == app.name && serves(entry.second);
         });
}

bool Checker::can_wait(const std::string& node) const {
  return soonest_end(node).value_or(Time::max()) > timeline_.now() + near_deadline + facts_.clock_error &&
         dossiers_.of(node).last_unreachable < facts_.known_up_to() && node != scenario_.forging_node &&
         std::ranges::none_of(
             dossiers_.standing_causes(node), [](const Cause* each) { return each->kind == "ASGLifecycle"; });
}

// For its rollout, its replacement's room, or another process that drains the same workload.
bool Checker::may_wait_for_workload(const Object& pod) const {
  const App* app = app_of(pod);
  if (app == nullptr || pod.status_of("Ready") != "True") {
    return false;
  }
  const bool lacks_room = std::ranges::any_of(store_.all("pods"), [](const auto& entry) {
    return is_placeholder(entry.second) && entry.second.node_name().empty();
  });
  const bool is_limited = !app->is_gang && !store_.find("poddisruptionbudgets", app->name) &&
                          !dossiers_.of(pod.node_name()).active_since.contains("SpotInterruption");
  const bool may_be_evicting = facts_.evictions_hang_until.contains(app->name) ||
                               std::ranges::any_of(store_.all("pods"), [&](const auto& entry) {
                                 return app_of(entry.second) == app && !facts_.has_been_unhindered_for(entry.first, 0s);
                               });
  return lacks_room || (is_limited && (count_missing(*app) >= app->max_unavailable || may_be_evicting));
}

void Checker::note_workloads(const Change& change) {
  const App* app = change.kind == "pods" ? app_of(change.after ? change.after : change.before) : nullptr;
  if (app == nullptr) {
    return;
  }
  AppHistory& history = apps_[app->name];
  if (count_missing(*app) <= 0) {
    // A detached pod that serves beside its replacement does not make up for one that something else has taken.
    const auto surplus = std::ranges::count_if(store_.all("pods"), [&](const auto& entry) {
      return app_of(entry.second) == app && serves(entry.second) &&
             entry.second.label("lifeboat.sh/replacing").exists();
    });
    history = {.has_other_loss = history.has_other_loss && count_missing(*app) + surplus > 0,
               .last_short = std::min(history.last_short, change.time),
               .warned = history.warned};
    return;
  }
  history.last_short = Time::max();
  const bool has_stopped_serving = serves(change.before) && !serves(change.after);
  const bool is_lost_unready = change.before && !serves(change.before) && !change.before.is_deleted() &&
                               (!change.after || change.after.is_deleted());
  history.has_other_loss = history.has_other_loss || is_lost_unready || history.evicted.empty() ||
                           (has_stopped_serving && !history.evicted.contains(change.before["metadata"]["uid"].text()));
}

void Checker::check_rollout(const Object& pod) {
  const App* app = app_of(pod);
  const std::string node = pod.node_name();
  if (app == nullptr || !serves(pod) || !can_wait(node) || app->is_gang) {
    return;
  }
  AppHistory& history = apps_[app->name];
  history.evicted[pod["metadata"]["uid"].text()] = {node, timeline_.now()};
  // A loss for another cause is no drain's, and Lifeboat may not have seen yet that it is over.
  const bool is_drains_own =
      !history.has_other_loss && (history.last_short == Time::max() || history.last_short < facts_.known_up_to());
  if (is_drains_own && count_missing(*app) >= app->max_unavailable && !app->min_available) {
    past_limit_.try_emplace({app->name, node}, timeline_.now());
  }
}

void Checker::on_event(JsonView event) {
  for (const App& app : scenario_.apps) {
    if (event["reason"].text() == "RolloutLimitPassed" && event["type"].text() == "Warning" &&
        event["message"].text().contains(fmt::format("/{} in", app.name))) {
      apps_[app.name].warned = timeline_.now();
    }
  }
}

// An Event or a write can be lost to a fault, so only a quiet time is judged.
void Checker::check_warnings() {
  const Time now = timeline_.now();
  std::erase_if(past_limit_, [&](const auto& entry) {
    const auto& [app, node] = entry.first;
    const std::string name = app;
    const json::value record = record_on(store_.find("nodes", node));
    const bool is_stored = std::ranges::any_of(JsonView(record)["account"]["workloads"].items(), [&](JsonView each) {
      return each["name"].text() == name && each["gaveWay"].exists();
    });
    const bool is_judged = facts_.has_been_quiet_for(now - entry.second + Facts::time_to_catch_up) &&
                           !record.is_null() && facts_.events_throttled_until < entry.second - time_to_warn * 2;
    if (!is_judged || (is_stored && apps_[app].warned)) {
      return true;
    }
    require(now < entry.second + time_to_warn, 14,
            fmt::format("{} is taken below its rollout's limit on {}, with no Warning and record", app, node));
    return false;
  });
}

void Checker::check_settled(const std::string& node) {
  const auto group_of = [this](const std::string& name) { return cloud_.instance_of(name).number % scenario_.groups; };
  if (scenario_.value_of("--max-concurrent-drains") != "1" || !can_wait(node) || !scenario_.forging_node.empty()) {
    return;
  }
  for (const auto& [app, history] : apps_) {
    for (const auto& [uid, eviction] : history.evicted) {
      const auto& [other, time] = eviction;
      const bool is_awaited = !history.has_other_loss && other != node && group_of(other) == group_of(node) &&
                              time > timeline_.now() - settle_timeout + facts_.clock_error &&
                              JsonView(record_on(store_.find("nodes", other)))["drainFinished"].exists() &&
                              facts_.has_been_quiet_for(timeline_.now() - time + Facts::time_to_catch_up);
      require(!is_awaited || count_missing(*find_by(scenario_.apps, app, &App::name)) <= 0, 6,
              fmt::format("{}'s drain begins before {} has settled after {}'s", node, app, other));
    }
  }
}

}  // namespace lifeboat::simulation

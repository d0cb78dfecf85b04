#include "other_drains.hpp"

#include <fmt/core.h>

namespace lifeboat::simulation {
namespace {

// The documented figures, stated again so that a change to the product's shows here.
constexpr Duration webhook_timeout = 2s;
constexpr Duration time_to_store_hold = 10s;
constexpr Duration autoscalers_last_try = 110s;
constexpr Duration autoscalers_longest_hold = 90s;

bool is_serving(const Object& pod) { return pod && !pod.is_deleted() && pod.status_of("Ready") == "True"; }

std::string_view taint_of(const std::string& tool) {
  if (tool == "kubectl") {
    return "";
  }
  return tool == "karpenter" ? karpenters_taint : autoscalers_taint;
}

Duration pause_after(const std::string& tool, int tries) {
  if (tool == "karpenter") {
    return std::min<Duration>(100ms * (1U << static_cast<unsigned>(std::min(tries, 8))), 10s);
  }
  return tool == "kubectl" ? 5s : 10s;
}

std::string review_of(const Object& pod, const std::string& tool) {
  return fmt::format(R"({{"request": {{"uid": "1", "operation": "CREATE", "resource": {{"resource": "pods"}},
      "subResource": "eviction", "namespace": "{}", "name": "{}", "userInfo": {{"username": "{}"}}}}}})",
                     pod["metadata"]["namespace"].text(), pod.name(), tool);
}

}  // namespace

OtherDrains::OtherDrains(const Dependencies& around, Store& store, Checker& checker, std::deque<Process>& processes)
    : around_(around),
      store_(store),
      checker_(checker),
      processes_(processes),
      max_hold_(parse_duration(around.scenario.value_of("--eviction-guard-max-hold").value_or("5m")).value()) {
  store.listeners.emplace_back(std::bind_front(&OtherDrains::note_pod, this));
}

void OtherDrains::note_pod(const Change& change) {
  const bool is_lost = is_serving(change.before) && !is_serving(change.after) && !is_evicting_;
  if (change.kind == "pods" && (is_lost || change.after.status_of("PodScheduled") == "False" ||
                                change.before.status_of("PodScheduled") == "False")) {
    last_mishap_[(change.after ? change.after : change.before).label("app").text()] = change.time;
  }
}

void OtherDrains::set_taint(const Drain& drain, bool is_wanted) {
  const Object node = store_.find("nodes", drain.node);
  const std::string_view key = taint_of(drain.tool);
  if (!node || key.empty()) {
    return;
  }
  json::array taints;
  for (const JsonView each : node["spec"]["taints"].items()) {
    if (each["key"].text() != key) {
      taints.push_back(each.copy());
    }
  }
  if (is_wanted) {
    taints.emplace_back(json::object{{"key", key}, {"effect", "NoSchedule"}});
  }
  store_.patch("nodes", drain.node, nested({"spec", "taints"}, taints));
}

void OtherDrains::begin(const std::string& node, const std::string& tool, Duration length) {
  Timeline& timeline = around_.timeline;
  if (!around_.facts.drained_by_others_until.try_emplace(node, timeline.now() + length).second) {
    return;
  }
  const Drain& drain = drains_.emplace_back(node, tool, timeline.now(), timeline.now() + length);
  set_taint(drain, true);
  timeline.after(length, [this, &drain] { set_taint(drain, false); });
  for (const auto& [name, pod] : store_.all("pods")) {
    const auto owners = pod["metadata"]["ownerReferences"].items();
    if (pod.node_name() == node && (owners.empty() || owners.front()["kind"].text() != "DaemonSet")) {
      Eviction& eviction = evictions_.emplace_back(drain, pod);
      timeline.after(timeline.dice.between(0ms, 40ms), [this, &eviction] { send(eviction); });
    }
  }
}

void OtherDrains::send(Eviction& eviction) {
  Timeline& timeline = around_.timeline;
  if (timeline.now() >= eviction.drain.ends) {
    return;
  }
  const auto answer = [this, &eviction, sent = timeline.now(), is_open = std::make_shared<bool>(true)](bool is_held) {
    if (std::exchange(*is_open, false)) {
      around_.timeline.after(0s, [=, this, &eviction] { take_answer(eviction, sent, is_held); });
    }
  };
  Process& replica = processes_[static_cast<std::size_t>(timeline.dice.between(0, around_.scenario.controllers - 1))];
  const bool is_taken = replica.review(review_of(eviction.pod, eviction.drain.tool),
                                       [answer](JsonView review) { answer(!review["response"]["allowed"].is_true()); });
  timeline.after(is_taken ? webhook_timeout : 0s, [answer] { answer(false); });
}

void OtherDrains::take_answer(Eviction& eviction, Time sent, bool is_held) {
  const Object pod = store_.find("pods", eviction.pod.name());
  if (!pod || pod.is_deleted() || pod["metadata"]["uid"].text() != eviction.pod["metadata"]["uid"].text()) {
    return;
  }
  around_.timeline.trace(eviction.drain.tool, fmt::format("{} is {}", pod.name(), is_held ? "held" : "let through"));
  if (is_held) {
    check_hold(eviction, pod, sent);
  } else {
    eviction.held_since.reset();
    is_evicting_ = true;
    const bool is_evicted = around_.api.evict_for_another_tool(pod);
    is_evicting_ = false;
    if (is_evicted) {
      check_protection(eviction, pod);
      return;
    }
  }
  around_.timeline.after(pause_after(eviction.drain.tool, eviction.tries++), [this, &eviction] { send(eviction); });
}

void OtherDrains::check_hold(Eviction& eviction, const Object& pod, Time sent) {
  const Facts& facts = around_.facts;
  const auto require = [&](bool holds, std::string_view otherwise) {
    checker_.require(holds, 15, fmt::format("{} on {} is held {}", pod.name(), pod.node_name(), otherwise));
  };

  set_if_empty(eviction.held_since, sent);
  require(sent - *eviction.held_since <= max_hold_ + time_to_store_hold + (2 * facts.clock_error), "past maxHold");
  const bool has_had_no_break = eviction.held_since < eviction.drain.began + 1s;
  require(eviction.drain.tool != "cluster-autoscaler" || !has_had_no_break ||
              sent < eviction.drain.began + autoscalers_last_try,
          "until its drainer gives up");
  require(is_serving(pod) || pod.condition("Ready")["lastTransitionTime"].time() >= facts.known_up_to() - 1s,
          "though it is not Ready");
  for (const StoredNotice& each : notices_on(store_.find("nodes", pod.node_name()))) {
    require(!each.is_active || each.kind != "SpotInterruption" || !each.deadline ||
                sent < *each.deadline - 10s + facts.clock_error || !facts.has_been_quiet_for(Facts::time_to_catch_up),
            "up to its node's deadline");
  }
}

// `pod` is as it was just before. The guard fails open, so only a time without any fault is judged.
void OtherDrains::check_protection(const Eviction& eviction, const Object& pod) {
  const Scenario& scenario = around_.scenario;
  const Time now = around_.timeline.now();
  const Time before = eviction.drain.began - Facts::time_to_catch_up;
  const App* app = find_by(scenario.apps, pod.label("app").text(), &App::name);
  const bool can_be_replaced = app != nullptr && app->kind == "Deployment" && !app->is_gang && is_serving(pod) &&
                               (app->drain.empty() || app->drain == "replace-first") && created(pod) < before &&
                               !scenario.has_flag("--replace-first=false");
  const bool is_undisturbed = scenario.noise == 0 && around_.facts.has_been_quiet_for(now - before) &&
                              around_.facts.clock_error == 0s && scenario.forging_node.empty() &&
                              std::ranges::count(around_.facts.causes, pod.node_name(), &Cause::node) == 0 &&
                              store_.find("nodes", pod.node_name()).status_of("Ready") == "True";
  if (can_be_replaced && is_undisturbed && value_at(last_mishap_, app->name) < before &&
      now < eviction.drain.began + std::min(max_hold_, autoscalers_longest_hold)) {
    checker_.require(std::ranges::any_of(store_.all("pods"),
                                         [&](const auto& entry) {
                                           return entry.second.label("app").text() == app->name &&
                                                  is_serving(entry.second);
                                         }),
                     16, fmt::format("{} takes the last Ready pod of {}", eviction.drain.tool, app->name));
  }
}

}  // namespace lifeboat::simulation

#include "cloud.hpp"

#include <fmt/core.h>

namespace lifeboat::simulation {
namespace {

// As every scenario sets it.
constexpr Duration maintenance_lead_time = 15min;

std::string_view source_of(std::string_view type) {
  if (type.contains("Lifecycle")) {
    return "aws.autoscaling";
  }
  return type.contains("Health") ? "aws.health" : "aws.ec2";
}

}  // namespace

Cloud::Cloud(Timeline& timeline, const Scenario& scenario, Facts& facts)
    : queue(timeline, facts), timeline_(timeline), scenario_(scenario), facts_(facts) {}

Instance& Cloud::launch(Duration time_to_join) {
  const auto number = static_cast<int>(instances.size());
  Instance& instance = instances.emplace_back(Instance{.id = fmt::format("i-{:04}", number),
                                                       .node = fmt::format("node{}", number),
                                                       .number = number,
                                                       .launched = timeline_.now(),
                                                       .joins = timeline_.now() + time_to_join,
                                                       .is_replaced = number >= scenario_.unreplaced});
  if (time_to_join > 0s && scenario_.hook_timeout > 0s) {
    open_hook(instance, "launch", nullptr);
  }
  witness.on_change();
  return instance;
}

Instance* Cloud::find(std::string_view id) {
  const auto found = std::ranges::find(instances, id, &Instance::id);
  return found == instances.end() ? nullptr : &*found;
}

const Instance& Cloud::instance_of(std::string_view node) const {
  return *std::ranges::find(instances, node, &Instance::node);
}

Cause& Cloud::add_cause(const Instance& instance, std::string kind, std::optional<Time> deadline) {
  return facts_.causes.emplace_back(
      Cause{.node = instance.node, .kind = std::move(kind), .since = timeline_.now(), .deadline = deadline});
}

void Cloud::emit_event(const Instance& instance, std::string_view type, json::object detail, Cause* cause,
                       Duration age) {
  if (!scenario_.queue) {
    return;
  }
  const std::string id = fmt::format("event-{}", ++events_);
  std::string notice_id = id;
  if (detail.contains("eventArn")) {
    notice_id = detail["eventArn"].as_string();
  } else if (detail.contains("LifecycleHookName")) {
    notice_id = fmt::format("{} {}", instance.hook->name, instance.hook->token);
  }
  detail["instance-id"] = instance.id;
  const json::object event{{"id", id},
                           {"source", source_of(type)},
                           {"detail-type", type},
                           {"time", format_whole_seconds(timeline_.now() - age)},
                           {"detail", detail}};
  queue.send({.body = to_json(event), .instance = instance.id, .notice_id = notice_id, .cause = cause},
             scenario_.noise > 0 && timeline_.now() < Timeline::start + scenario_.calm);
}

Cause* Cloud::reclaim(Instance& instance, Seconds notice) {
  if (instance.metadata.contains("spot/instance-action")) {
    return nullptr;
  }
  const Time deadline = std::chrono::floor<Seconds>(timeline_.now()) + notice;
  Cause& cause = add_cause(instance, "SpotInterruption", deadline);
  instance.metadata["spot/instance-action"] =
      to_json(json::object{{"action", "terminate"}, {"time", format_time(deadline)}});
  emit_event(instance, "EC2 Spot Instance Interruption Warning", {}, &cause, 2min - notice);
  timeline_.at(deadline, [this, &instance, &cause] {
    if (!cause.ended) {
      witness.on_deadline(cause);
      terminate(instance);
    }
  });
  return &cause;
}

void Cloud::advise_rebalance(Instance& instance) {
  Cause* cause = nullptr;
  if (scenario_.has_flag("--enable-rebalance-draining")) {
    cause = &add_cause(instance, "RebalanceRecommendation", std::nullopt);
    // Metadata keeps saying so, and an agent that was away first sees it when it is back.
    cause->ended = scenario_.agents.empty() ? timeline_.now() : Timeline::start + scenario_.relief + 1min;
  }
  instance.metadata["events/recommendations/rebalance"] =
      to_json(json::object{{"noticeTime", format_whole_seconds(timeline_.now())}});
  emit_event(instance, "EC2 Instance Rebalance Recommendation", {}, cause);
}

void Cloud::schedule_maintenance(Instance& instance, Seconds notice, const std::string& outcome) {
  if (instance.metadata.contains("events/maintenance/scheduled")) {
    return;
  }
  // An open window began a moment ago, and lasts for days.
  const bool is_open = outcome == "open";
  const Time start = timeline_.now() + (is_open ? -1min : notice);
  const std::string end = is_open ? format_http_date(start + 48h) : "";
  Cause& cause = add_cause(instance, "ScheduledEvent", is_open ? start + 48h : start);
  cause.guess = is_open ? std::optional(timeline_.now() + unstated_deadline) : std::nullopt;
  cause.since = std::max(cause.since, start - maintenance_lead_time);
  const auto publish = [this, &instance, &cause, start, end](bool is_over) {
    const json::object event{{"EventId", "maintenance"},
                             {"Code", "system-reboot"},
                             {"NotBefore", format_http_date(start)},
                             {"NotAfter", end},
                             {"State", is_over ? "canceled" : "active"}};
    instance.metadata["events/maintenance/scheduled"] = "[" + to_json(event) + "]";
    json::object detail{{"eventArn", "arn:" + instance.id},       {"service", "EC2"},
                        {"eventTypeCategory", "scheduledChange"}, {"statusCode", is_over ? "closed" : "upcoming"},
                        {"startTime", format_http_date(start)},   {"endTime", end}};
    detail["affectedEntities"].emplace_array().emplace_back(json::object{{"entityValue", instance.id}});
    emit_event(instance, "AWS Health Event", detail, &cause);
  };
  publish(false);
  const auto end_it = [this, &cause, publish] {
    publish(true);
    cause.ended = timeline_.now();
  };
  if (outcome == "cancelled" || is_open) {
    timeline_.after(is_open ? notice : timeline_.dice.between(1s, 90s), end_it);
    return;
  }
  timeline_.at(start, [this, &instance, &cause, outcome, end_it] {
    witness.on_deadline(cause);
    // It stays listed for a while, and an agent that was away first sees it when it is back.
    timeline_.after(10min, end_it);
    if (outcome == "reboots") {
      reboot(instance);
    }
  });
}

void Cloud::scale_in(Instance& instance) {
  if (instance.hook && instance.hook->name == "launch") {  // The group waits until it is in service.
    timeline_.after(1s, [this, &instance] { scale_in(instance); });
    return;
  }
  if (instance.is_ending() || std::exchange(instance.is_scaled_in, true)) {
    return;
  }
  if (scenario_.hook_timeout == 0s) {
    terminate(instance);
    return;
  }
  instance.metadata["autoscaling/target-lifecycle-state"] = "Terminated";
  const Time began = std::chrono::floor<Seconds>(timeline_.now());
  // Only the queue tells of the hook. The rest is a guess, unless a person has stated it.
  Earliest known;
  known.offer(scenario_.queue ? std::optional(began + scenario_.hook_timeout) : std::nullopt);
  known.offer(scenario_.value_of("--node-termination-grace-period") ? std::optional(began + unstated_deadline)
                                                                    : std::nullopt);
  Cause& cause = add_cause(instance, "ASGLifecycle", known.get());
  cause.guess = began + unstated_deadline;
  open_hook(instance, "terminate", &cause);
}

void Cloud::open_hook(Instance& instance, std::string name, Cause* cause) {
  const Time now = timeline_.now();
  instance.hook = {.name = std::move(name),
                   .token = fmt::format("token-{}", ++events_),
                   .started = now,
                   .renewed = now,
                   .cause = cause};
  hook_event(instance, cause);
  time_hook(instance, instance.hook->token);
}

void Cloud::hook_event(const Instance& instance, Cause* cause) {
  const bool launches = instance.hook->name == "launch";
  emit_event(instance, fmt::format("EC2 Instance-{} Lifecycle Action", instance.hook->name),
             {{"LifecycleTransition",
               launches ? "autoscaling:EC2_INSTANCE_LAUNCHING" : "autoscaling:EC2_INSTANCE_TERMINATING"},
              {"EC2InstanceId", instance.id},
              {"AutoScalingGroupName", instance.group},
              {"LifecycleHookName", instance.hook->name},
              {"LifecycleActionToken", instance.hook->token}},
             cause);
}

void Cloud::time_hook(Instance& instance, const std::string& token) {
  if (!instance.hook || instance.hook->token != token) {
    return;
  }
  const OpenHook& hook = *instance.hook;
  const Seconds timeout = hook.name == "launch" ? 300s : scenario_.hook_timeout;
  if (const Time end = std::min(hook.renewed + timeout, hook.started + OpenHook::limit); timeline_.now() < end) {
    timeline_.at(end, [this, &instance, token] { time_hook(instance, token); });
    return;
  }
  witness.on_hook_lapsing(instance);
  if (hook.cause != nullptr && hook.cause->deadline) {
    witness.on_deadline(*hook.cause);
  }
  close_hook(instance);
}

void Cloud::close_hook(Instance& instance) {
  if (std::exchange(instance.hook, std::nullopt)->name == "terminate") {
    terminate(instance);
  }
}

void Cloud::state_event(Instance& instance, std::string state) {
  instance.state = std::move(state);
  instance.silent_since = instance.silent_since.value_or(timeline_.now());
  Cause* cause = nullptr;
  if (scenario_.queue) {
    cause = &add_cause(instance, "StateChange", std::chrono::floor<Seconds>(timeline_.now()) + unstated_deadline);
    cause->ended = timeline_.now();
  }
  emit_event(instance, "EC2 Instance State-change Notification", {{"state", instance.state}}, cause);
  witness.on_change();
}

void Cloud::cut_power(Instance& instance, bool is_seen_by_ec2) {
  if (instance.state != "running") {
    return;
  }
  instance.silent_since = instance.silent_since.value_or(timeline_.now());
  if (is_seen_by_ec2) {
    instance.last_off = Time::max();
    state_event(instance, "stopped");
  }
  witness.on_change();
}

void Cloud::fence(Instance& instance) {
  cut_power(instance, false);
  instance.last_off = Time::max();
  add_cause(instance, "Fenced", timeline_.now()).ended = timeline_.now();
  timeline_.after(90s, [this, &instance] { start(instance); });
}

void Cloud::start(Instance& instance) {
  if (instance.is_ending() || !instance.silent_since) {
    return;
  }
  if (std::exchange(instance.state, "running") == "stopped") {
    instance.launched = timeline_.now();
    // It is on another host now.
    instance.metadata.erase("spot/instance-action");
    for (Cause& cause : facts_.causes) {
      if (cause.node == instance.node && cause.kind == "SpotInterruption" && !cause.ended) {
        cause.ended = timeline_.now();
      }
    }
  }
  instance.silent_since.reset();
  instance.last_off = std::min(instance.last_off, std::optional(timeline_.now()));
  ++instance.boots;
  instance.booted = timeline_.now();
  if (instance.sickness == "until-reboot") {
    instance.sickness.clear();
  }
  witness.on_change();
}

void Cloud::reboot(Instance& instance) {
  if (instance.state == "running") {
    cut_power(instance, false);
    timeline_.after(timeline_.dice.between(15s, 60s), [this, &instance] { start(instance); });
    witness.on_reboot(instance);
  }
}

void Cloud::terminate(Instance& instance) {
  if (instance.is_ending()) {
    return;
  }
  instance.hook.reset();
  state_event(instance, "shutting-down");
  timeline_.after(timeline_.dice.between(2s, 20s), [this, &instance] {
    instance.last_off = Time::max();
    state_event(instance, "terminated");
    if (instance.is_replaced) {
      launch(timeline_.dice.between(5s, 30s));
    }
  });
}

void Cloud::send_foreign_messages() {
  emit_event(foreign, "EC2 Spot Instance Interruption Warning", {}, nullptr);
  hook_event(foreign, nullptr);
  queue.send({.body = "not JSON"}, false);
}

}  // namespace lifeboat::simulation

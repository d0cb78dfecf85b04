#include "sources/queue/hooks.hpp"

#include <algorithm>
#include <utility>

#include "clouds/aws/ec2.hpp"
#include "core/base/text.hpp"
#include "runtime/supervise.hpp"

namespace lifeboat::queue {
namespace {

constexpr std::size_t max_open_hooks = 5000;
constexpr std::size_t max_hooks_on_node = 50;  // AWS's limit for a group.
// A slow answer about the hook must hold up neither its drain nor its next heartbeat.
constexpr Duration time_to_answer = 4s;
constexpr Duration longest_sleep = 30s;
constexpr Duration time_to_tell_whose = 1s;
constexpr Duration time_to_store_outcome = 1min;

bool is_named_for_lifeboat(const std::string& hook_name) { return to_lower(hook_name).contains("lifeboat"); }

}  // namespace

Hooks::Hooks(const Services& services, const std::string& store_namespace, const std::string& store_name)
    : services_(services),
      closed_(max_open_hooks),
      store_(services.client, services.log, store_namespace, store_name,
             {.on_found = [this](const Event& event) { take(event); },
              .on_stored = [this](const std::string& instance) { services_.instances.wake(instance); }}),
      descriptions_(
          services.loop, {.size = max_open_hooks, .in_flight = 2},
          std::bind_front(ask_each_once<Times>, std::bind_front(aws::describe_hooks, std::ref(services.aws)))),
      subscription_(services.fleet.subscribe_to_items([this](const Node& changed) { adopt_from(changed); })) {
  for (const auto& [name, node] : services.nodes.items()) {
    adopt_from(node);
  }
}

// A node can write its own notices, so the instance is the one in its providerID.
void Hooks::adopt_from(const Node& node) {
  std::size_t adopted = 0;
  for (const Notice& notice : node.notices) {
    if (notice.source != notice_source || !notice.hook.is_open() || !is_valid(notice.hook)) {
      continue;
    }
    const std::string instance = services_.instances.instance_of(node);
    const Event event{.instance = instance,
                      .notice = hook_notice(instance, notice.hook, notice.issued.value_or(notice.seen))};
    if (!instance.empty() && event.notice.id == notice.id && ++adopted <= max_hooks_on_node) {
      take(event);
    }
  }
}

Task<bool> Hooks::is_ours(Event event) {
  const Settings& settings = services_.settings;
  const Hook& hook = event.notice.hook;
  if (!settings.hook_names.empty() || settings.completes_every_hook || is_named_for_lifeboat(hook.name)) {
    co_return settings.owns_hook(hook.name);
  }
  const auto hooks = co_await within(services_.loop, time_to_tell_whose, descriptions_.ask(hook.group));
  co_return !hooks || !*hooks || std::ranges::none_of(**hooks, [&](const auto& each) {
    return each.second.is_launch == event.is_launch && is_named_for_lifeboat(each.first);
  });
}

void Hooks::take(const Event& event) {
  const std::string key = HookStore::key_of(event);
  if (const std::string& name = event.notice.hook.name;
      !services_.settings.owns_hook(name) ||
      (event.is_launch && event.is_warm && !services_.settings.lists_hook(name))) {
    if (store_.has(event) && services_.effects.permit("forget a lifecycle hook", {{"instance", event.instance}})) {
      store_.remove(event);  // An earlier leader, with other flags, took it for ours.
    }
    return;
  }
  const bool wanted = event.is_launch || services_.policy.drain_on_lifecycle;
  if (!wanted || closed_.contains(key) || open_.contains(key) || open_.size() >= max_open_hooks) {
    return;
  }
  if (services_.effects.permit("see a lifecycle hook through",
                               {{"instance", event.instance}, {"hook", event.notice.hook.name}})) {
    open_.insert(key);
    tasks_.spawn(retry_on_exception(services_.loop, event.instance, [this, event] { return run_hook(event); }));
  }
}

bool Hooks::is_safe(const Event& event) const {
  if (closed_.contains(HookStore::key_of(event))) {
    return true;
  }
  const auto nodes = event.is_launch ? std::vector<const Node*>{} : services_.instances.nodes_of(event.instance);
  return std::ranges::all_of(
             nodes, [&](const Node* node) { return node->find_event(notice_source, event.notice.id) != nullptr; }) &&
         (store_.has(event) || (store_.is_unavailable() && !nodes.empty()));
}

Task<> Hooks::run_hook(Event event) {
  const Loop& loop = services_.loop;
  Instances& instances = services_.instances;
  RunningHook hook{{.event = event}};
  const Notice& notice = hook.event.notice;
  if (instances.may_hide_a_node(event.instance)) {
    static_cast<void>(co_await instances.look_up(event.instance));  // complete() insists on it.
  }
  catch_up(hook);
  if (notice.hook.is_open()) {
    store_.add(event);
  }
  // What these learn decides the deadline, and with it whether the drain may wait for its turn.
  for (const HookStep first : {HookStep::Describe, HookStep::Heartbeat}) {
    if (RequeueClock clock(services_.client.now());
        notice.hook.is_open() && next_hook_step(hook, services_.settings, clock) == first) {
      co_await take_step(first, hook);
    }
  }
  for (catch_up(hook); notice.hook.is_open(); catch_up(hook)) {
    RequeueClock clock(services_.client.now());
    if (event.is_launch) {
      end_warm_pool_notices(event);
    } else {
      set_hook_deadline(hook, services_.settings, clock);
      instances.report(event.instance, notice, clock.now());
    }
    if (!event.is_launch && have_heartbeats_ended(hook, services_.settings, clock) &&
        !std::exchange(hook.has_logged_last_heartbeat, true)) {
      services_.log.info("Heartbeat deadline exceeded, stopping heartbeat", {{"instance", event.instance}});
    }
    if (const HookStep step = next_hook_step(hook, services_.settings, clock); step != HookStep::Wait) {
      co_await take_step(step, hook);
    } else {
      const Duration pause = std::min(clock.next().value_or(Time::max()) - clock.now(), longest_sleep);
      co_await instances.await_change(event.instance, loop.now() + pause);
    }
  }
  const Instant give_up = loop.now() + time_to_store_outcome;
  while (!event.is_launch && !instances.report(event.instance, notice, services_.client.now()) &&
         loop.now() < give_up) {
    co_await instances.await_change(event.instance, give_up);
  }
  store_.remove(event);
  closed_.insert(HookStore::key_of(event));
  open_.erase(HookStore::key_of(event));
  instances.wake(event.instance);
}

// Takes in what the nodes say now, which may be what an earlier leader stored.
void Hooks::catch_up(HookState& state) const {
  Notice& notice = state.event.notice;
  state.notice_has_ended = false;
  for (const Node* node : services_.instances.nodes_of(state.event.instance)) {
    const Notice* stored = state.event.is_launch ? nullptr : node->find_event(notice_source, notice.id);
    if (stored == nullptr || !notice.hook.is_open()) {
      continue;
    }
    notice.hook.heartbeat = std::max(notice.hook.heartbeat, stored->hook.heartbeat);
    notice.hook.outcome = stored->hook.outcome;
    if (!notice.hook.timeout) {
      notice.hook.timeout = stored->hook.timeout;
      notice.hook.limit = stored->hook.limit;
    }
    state.notice_has_ended = state.notice_has_ended || !stored->is_active();
  }
  state.free_since = is_free(state.event) ? state.free_since.value_or(services_.client.now()) : std::optional<Time>();
}

bool Hooks::is_free(const Event& event) const {
  const auto nodes = services_.instances.nodes_of(event.instance);
  if (event.is_launch) {
    return event.is_warm || std::ranges::count(nodes, Readiness::Ready, &Node::readiness) > 0;
  }
  return std::ranges::all_of(nodes, [&](const Node* node) {
    const Notice* stored = node->find_event(notice_source, event.notice.id);
    return stored != nullptr && stored->action >= Action::Cordon &&
           services_.fleet.drain_state(node->name).phase == DrainState::Phase::Cleared;
  });
}

Task<> Hooks::take_step(HookStep step, RunningHook& hook) {
  if (step == HookStep::Describe) {
    co_await describe(hook);
  } else if (step == HookStep::Heartbeat) {
    co_await beat(hook);
  } else if (step == HookStep::Complete) {
    co_await complete(hook);
  } else {
    close(hook.event, outcome::lapsed, {.reason = "LifecycleHookLapsed", .message = "has run out", .warning = true});
  }
}

Task<> Hooks::describe(RunningHook& hook) {
  Hook& known = hook.event.notice.hook;
  const auto times = co_await within(services_.loop, time_to_answer, descriptions_.ask(known.group));
  if (times && *times && (*times)->contains(known.name)) {
    known.timeout = (*times)->at(known.name).timeout;
    known.limit = (*times)->at(known.name).limit;
    // Another hook can hold the instance long after ours is completed, and the node must not be restored meanwhile.
    Notice& notice = hook.event.notice;
    for (const auto& [name, other] : **times) {
      if (name != known.name && !other.is_launch) {
        notice.window_end =
            std::max(notice.window_end, std::optional(notice.issued.value_or(notice.seen) + other.timeout));
      }
    }
  }
  hook.describe_at = services_.client.now() + hook.describe_pauses.next(services_.loop);
}

Task<> Hooks::beat(RunningHook& hook) {
  Event& event = hook.event;
  const Time sent = services_.client.now();
  const auto reply = (co_await within(services_.loop, time_to_answer,
                                      aws::record_heartbeat(services_.aws, event.instance, event.notice.hook)))
                         .value_or(std::unexpected(aws::Failure{}));
  if (reply) {
    event.notice.hook.heartbeat = sent;
    hook.heartbeats = Heartbeats::Working;
    hook.heartbeat_pauses.reset();

  } else if (reply.error().kind == aws::Failure::Kind::Absent) {
    close(event, outcome::lapsed,
          {.reason = "LifecycleHookLapsed", .message = "no longer holds the instance", .warning = true});
  } else {
    // NTH tries once in each interval, and logs each failure. The tries in between are ours alone.
    if (const auto interval = services_.settings.heartbeat_interval; interval && sent >= hook.next_interval) {
      const Time began = event.notice.issued.value_or(event.notice.seen);
      hook.next_interval = began + (((sent - began) / *interval) + 1) * *interval;
      services_.reporter.heartbeat_failed(services_.log, event.instance);
    }
    const bool denied = reply.error().kind == aws::Failure::Kind::Denied;
    hook.heartbeats = denied ? Heartbeats::Denied : std::max(hook.heartbeats, Heartbeats::Failing);
    hook.heartbeat_at = services_.client.now() + (denied ? 1min : hook.heartbeat_pauses.next(services_.loop));
    if (services_.settings.heartbeat_interval) {
      hook.heartbeat_at = std::min(hook.heartbeat_at, hook.next_interval);
    }
  }
}

Task<> Hooks::complete(RunningHook& hook) {
  Event& event = hook.event;
  // A hook that the last leader left can be for a Node that this one's watch has yet to show.
  if (kube::CatchUp& nodes = services_.fleet.catch_up();
      !event.is_launch && services_.instances.nodes_of(event.instance).empty() && !nodes.is_fresh()) {
    co_await nodes.reach();
    co_return;
  }
  if (services_.instances.may_hide_a_node(event.instance)) {
    const auto found = co_await services_.instances.look_up(event.instance);
    if (!found || *found) {
      hook.complete_at = services_.client.now() + (found ? 0s : hook.complete_pauses.next(services_.loop));
      co_return;
    }
  }
  const auto reply = co_await aws::complete_hook(services_.aws, event.instance, event.notice.hook);
  if (reply) {
    close(event, outcome::completed, {.reason = "LifecycleHookCompleted", .message = "is completed"});
  } else if (reply.error().kind == aws::Failure::Kind::Absent) {
    close(event, outcome::lapsed,
          {.reason = "LifecycleHookLapsed", .message = "had been completed already, or had run out"});
  } else {
    hook.complete_at = services_.client.now() + hook.complete_pauses.next(services_.loop);
  }
}

// The Event's message completes "The lifecycle hook ...".
void Hooks::close(Event& event, std::string_view how, const KubeEvent& kube_event) {
  close_hook(event.notice, how, services_.policy.node_termination_grace, services_.client.now());
  KubeEvent whole = kube_event;
  whole.message = fmt::format("The {} hook {} of {} {}", event.is_launch ? "launch" : "terminate",
                              excerpt(event.notice.hook.name), event.instance, kube_event.message);
  const auto nodes = services_.instances.nodes_of(event.instance);
  for (const Node* node : nodes) {
    services_.fleet.emit_event(*node, whole);
  }
  if (nodes.empty()) {
    services_.log.info(whole.message, {{"reason", whole.reason}});
  }
}

// An instance that comes out of a warm pool is no longer on its way into it.
void Hooks::end_warm_pool_notices(const Event& launch) {
  const Time now = services_.client.now();
  for (const Node* node : launch.is_warm ? std::vector<const Node*>{} : services_.instances.nodes_of(launch.instance)) {
    for (Notice notice : node->notices) {
      if (notice.source == notice_source && notice.is_active() && notice.kind == NoticeKind::ASGLifecycle &&
          !notice.hook.is_open() && notice.issued < launch.notice.issued) {
        notice.end(ending::returned, now);
        services_.instances.report(launch.instance, notice, now);
      }
    }
  }
}

}  // namespace lifeboat::queue

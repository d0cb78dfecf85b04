#include "sources/queue/intake.hpp"

#include <algorithm>
#include <utility>

namespace lifeboat::queue {
namespace {

using MessageResult = Intake::MessageResult;

constexpr MessageResult try_again{.kind = MessageResult::Kind::TryAgain};
// The longest that a hook holds an instance without a heartbeat.
constexpr Duration longest_hook_timeout = 2h;
constexpr Duration lookup_interval = 2s;
constexpr Duration time_to_store = 1min;

MessageResult discard(Discard why) { return {.kind = MessageResult::Kind::Discarded, .why = why}; }

bool ends_the_machine_regardless(const Notice& notice) {
  return notice.kind == NoticeKind::SpotInterruption || notice.kind == NoticeKind::StateChange;
}

// The instance was stopped and has been started since. Times in events are cut to the second, and from other clocks.
// A start in the future only shows that our own clock is behind, and has cut the event's time short.
bool is_outdated(const Event& event, const aws::Instance& instance, Time now) {
  const auto issued = event.notice.issued;
  return ends_the_machine_regardless(event.notice) && (instance.state == "running" || instance.state == "pending") &&
         issued && instance.launched > *issued + 5s && instance.launched <= now + unnoticed_skew;
}

}  // namespace

Intake::Intake(const Services& services, Hooks& hooks) : services_(services), hooks_(hooks), membership_(services) {}

Task<MessageResult> Intake::process(Event event, WaitLimit timeout) {
  const Settings& settings = services_.settings;
  const bool is_anothers = event.has_hook() && !co_await hooks_.is_ours(event);
  // No Node is to come of a warm launch, so nothing here says when it is ready.
  if (event.is_launch && (is_anothers || (event.is_warm && !settings.lists_hook(event.notice.hook.name)))) {
    co_return discard(Discard::Irrelevant);
  }
  if (is_anothers) {
    // The instance is going all the same, when the hook's owner lets it.
    event.notice.hook = {};
    event.notice.window_end = *event.notice.issued + longest_hook_timeout;
  }
  if (!event.is_launch && !services_.policy.drain_on_lifecycle) {
    event.notice.hook = {};  // Without a drain there is no right moment to complete it, so it is left to its owner.
  }
  if (const auto result = co_await find_node(event, timeout)) {
    co_return *result;
  }
  const bool is_known = std::ranges::any_of(services_.instances.nodes_of(event.instance), [&](const Node* node) {
    return node->find_event(notice_source, event.notice.id) != nullptr;
  });
  if (services_.settings.check_tag && !is_known) {
    if (const auto result = co_await check_instance(event, timeout)) {
      co_return *result;
    }
  } else if (settings.names_groups && !is_known && !event.has_hook()) {
    co_await learn_group(event);
  }
  if (const auto result = event.has_hook() ? co_await check_hook(event) : std::nullopt) {
    co_return *result;
  }
  co_return co_await store(std::move(event));
}

// It is only for the webhook, so the drain hardly waits for it.
Task<> Intake::learn_group(Event& event) {
  const auto found = co_await within(services_.loop, 1s, services_.instances.look_up(event.instance));
  event.notice.group = found && *found && **found ? excerpt((**found)->group()) : "";
}

Task<std::optional<MessageResult>> Intake::check_hook(const Event& event) {
  if (event.is_launch && !event.is_warm) {
    co_return std::nullopt;  // It is completed only once it has a Node.
  }
  const auto is_ours = co_await membership_.is_ours(event);
  if (!is_ours && is_ours.error().kind != aws::Failure::Kind::Denied) {
    co_return try_again;
  }
  co_return is_ours.value_or(false) ? std::nullopt : std::optional(discard(Discard::Foreign));
}

Task<std::optional<MessageResult>> Intake::find_node(Event& event, WaitLimit timeout) {
  Instances& instances = services_.instances;
  if (!co_await await_node(event, timeout)) {
    co_return try_again;
  }
  if (!instances.nodes_of(event.instance).empty() || event.has_hook()) {
    co_return std::nullopt;
  }
  instances.report(event.instance, event.notice, services_.client.now());  // In case its Node registers again.
  if (instances.has_left(event.instance) || services_.settings.deletes_foreign) {
    co_return discard(instances.has_left(event.instance) ? Discard::Outdated : Discard::Foreign);
  }
  const auto unwanted = services_.settings.check_tag ? co_await check_instance(event, timeout) : std::nullopt;
  co_return unwanted.value_or(try_again);
}

Task<bool> Intake::await_node(const Event& event, WaitLimit timeout) {
  Instances& instances = services_.instances;
  const auto is_missing = [&] { return instances.nodes_of(event.instance).empty(); };
  kube::CatchUp& catch_up = services_.fleet.catch_up();
  for (;;) {
    // Each time, since a Node with no providerID may have come meanwhile.
    if (instances.may_hide_a_node(event.instance)) {
      if (const auto found = co_await instances.look_up(event.instance);
          !found && found.error().kind != aws::Failure::Kind::Denied) {
        co_return false;
      }
    }
    if (!is_missing() || event.is_launch || event.is_warm || instances.has_left(event.instance)) {
      break;
    }
    const bool may_be_joining = services_.loop.now() < timeout.until;
    if (!may_be_joining && catch_up.is_fresh(timeout.until)) {
      break;
    }
    if (!timeout.may_wait) {
      co_return false;
    }
    co_await (may_be_joining ? instances.await_change(event.instance, timeout.until) : catch_up.reach(timeout.until));
  }
  co_return true;
}

Task<std::optional<MessageResult>> Intake::check_instance(Event& event, WaitLimit timeout) {
  Loop& loop = services_.loop;
  for (;; co_await loop.sleep(lookup_interval)) {
    const auto found = co_await services_.instances.look_up(event.instance);
    if (!found) {
      co_return without_lookup(event, found.error());
    }
    if (*found && (*found)->tags.contains(services_.settings.managed_tag)) {
      event.notice.group = excerpt((*found)->group());
      co_return is_outdated(event, **found, services_.client.now()) ? std::optional(discard(Discard::Outdated))
                                                                    : std::nullopt;
    }
    // EC2 can be slow to know a new instance, and its tags.
    if ((*found && !event.is_launch) || loop.now() >= timeout.until) {
      co_return discard(Discard::Unmanaged);
    }
    if (!timeout.may_wait) {
      co_return try_again;
    }
  }
}

std::optional<MessageResult> Intake::without_lookup(const Event& event, const aws::Failure& failure) const {
  if (failure.kind != aws::Failure::Kind::Denied) {
    return ends_the_machine_regardless(event.notice) ? std::nullopt : std::optional(try_again);
  }
  // Only a Node now shows an instance to be this cluster's. A launch hook is completed only once it has one.
  const Instances& instances = services_.instances;
  const bool ours = !instances.nodes_of(event.instance).empty() || instances.has_left(event.instance);
  return ours || (event.is_launch && !event.is_warm) ? std::nullopt : std::optional(discard(Discard::Foreign));
}

Task<MessageResult> Intake::store(Event event) {
  Instances& instances = services_.instances;
  if (event.has_hook()) {
    hooks_.take(event);
  }
  if (!services_.effects.permit("store the queue's notices")) {
    if (!event.is_launch) {
      instances.report(event.instance, event.notice, services_.client.now());
    }
    co_return MessageResult{};
  }
  const bool is_terminated = event.notice.kind == NoticeKind::StateChange && event.notice.code == "terminated";
  for (const Instant give_up = services_.loop.now() + time_to_store; services_.loop.now() < give_up;) {
    // Only from the message: a node can write its own notices.
    for (const Node* node : is_terminated ? instances.nodes_of(event.instance) : std::vector<const Node*>{}) {
      services_.fleet.note_power(*node, Power::Off);
    }
    if (event.has_hook() ? hooks_.is_safe(event)
                         : instances.report(event.instance, event.notice, services_.client.now())) {
      co_return MessageResult{};
    }
    co_await instances.await_change(event.instance, give_up);
  }
  co_return try_again;
}

}  // namespace lifeboat::queue

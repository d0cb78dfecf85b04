#include "engine/evacuator.hpp"

#include <algorithm>
#include <utility>

#include "core/stages/nth.hpp"
#include "engine/node_metrics.hpp"

namespace lifeboat::engine {
namespace {

// Plans are in wall time and sleeps are not, so a long sleep is cut short in case the clock is corrected.
constexpr Duration longest_sleep = 30s;

}  // namespace

Evacuator::Evacuator(const Services& services, std::string node_name, Log log, Mode mode,
                     std::function<void()> on_planned)
    : context_(services, std::move(node_name), std::move(log)),
      mode_(mode),
      on_planned_(std::move(on_planned)),
      dry_run_log_(context_.log),
      webhooks_(context_),
      writer_(context_),
      tasks_(services.loop) {
  tasks_.spawn(run());
}

void Evacuator::take(Listing listing) {
  if (Listing& known = listings_[listing.source]; known != listing) {
    known = std::move(listing);
    context_.wake();
  }
}

void Evacuator::amend(std::string key, Amendment amendment) {
  if (amendments_.size() < max_notices_per_node || amendments_.contains(key)) {
    amendments_.insert_or_assign(std::move(key), std::move(amendment));
    context_.wake();
  }
}

void Evacuator::admit() {
  admitted_ = true;
  drain_state_ = {.stage = DrainState::Stage::Draining};
  context_.wake();
}

void Evacuator::note_power(Power power) {
  if (std::exchange(power_, power) != power) {
    context_.wake();
  }
}

void Evacuator::halt() {
  tasks_.cancel();
  drain_.reset();
}

Task<> Evacuator::run() {
  const Services& services = context_.services;
  for (;;) {
    std::optional<Instant> limit;
    if (const Node* stored = services.nodes.find(context_.node_name)) {
      const Time now = services.client.now();
      const auto look_again = look_at(*stored, now);
      const auto consider = [&](std::optional<Instant> due) { limit = due && (!limit || due < limit) ? due : limit; };
      consider(writer_.next_look());
      consider(drain_ ? drain_->pods_expected_by() : std::nullopt);
      if (look_again) {
        consider(services.loop.now() + std::min(*look_again - now, longest_sleep));
      }
    } else {
      drain_.reset();
    }
    if (on_planned_) {
      on_planned_();
    }
    co_await context_.sleep_until_woken(limit);
  }
}

std::optional<Time> Evacuator::look_at(const Node& stored, Time now) {
  if (unsaved_.node_uid != stored.uid) {
    unsaved_ = {.node_uid = stored.uid};
    drain_.reset();
  }
  const auto known_unreadable = std::exchange(unreadable_, announce_unreadable(stored));
  for (const Announcement& announcement : unreadable_) {
    if (std::ranges::count(known_unreadable, announcement) == 0) {
      context_.announce(announcement);
    }
  }
  const Policy& policy = context_.services.policy;
  const Situation situation = gather(stored, now);
  const Plan next = mode_.report_only ? plan_report_only(situation.node, now) : plan(situation, policy, now);
  remember_unsaved(stored, next);
  drain_state_ = next.drain_state;
  blockers_ = next.pods.blockers;
  admitted_ = admitted_ && next.drains();
  power_ = next.drains() ? power_ : Power::Unknown;
  draining_since_ = next.drains() ? draining_since_.value_or(now) : std::optional<Time>();
  if (next.drains() && !drain_) {
    drain_.emplace(context_);
    context_.log_drain_as_nth(stored, next.verdict.causes.front());
  }
  if (mode_.dry_run) {
    dry_run_log_.narrate(stored, situation, next, policy, now);
  } else {
    measure_progress(context_.services.client.metrics(), situation.progress, next);
    webhooks_.dispatch(stored, situation, next, now);
    act(stored, next);
  }
  if (!next.drains()) {
    drain_.reset();
  }
  return next.look_again;
}

Situation Evacuator::gather(const Node& stored, Time now) {
  Situation situation{.node = stored,
                      .progress = unsaved_.progress.value_or(stored.progress()),
                      .extra_marks_refused = writer_.extra_marks_refused(),
                      .admitted = admitted_ || !mode_.paced,
                      .draining_since = draining_since_,
                      .power = power_};
  for (const Notice& notice : unsaved_.notices) {
    if (stored.find_notice(notice.name) == nullptr && stored.find_unreadable(notice.name) == nullptr) {
      situation.node.notices.push_back(notice);
    }
  }
  if (!mode_.report_only) {
    nth::adopt_marks(situation.node, context_.services.policy, now);
  }
  for (const auto& [source, listing] : listings_) {
    apply_listing(situation.node, listing, now);
  }
  for (const auto& [key, amendment] : amendments_) {
    amendment(situation.node, now);
  }
  webhooks_.note_sent(situation.node, now);
  std::erase_if(amendments_, [&](const auto& entry) { return is_stored(entry.second, stored, now); });
  if (drain_) {
    drain_->describe(situation);
  }
  if (situation.workload && mode_.dry_run) {
    situation.workload->is_complete = true;  // There will be no cordon.
  }
  return situation;
}

void Evacuator::remember_unsaved(const Node& stored, const Plan& plan) {
  unsaved_.notices = plan.node.notices;
  std::erase_if(unsaved_.notices, [&](const Notice& notice) { return stored.find_notice(notice.name) != nullptr; });
  unsaved_.progress = plan.progress == stored.progress() ? std::nullopt : std::optional(plan.progress);
}

void Evacuator::act(const Node& stored, const Plan& plan) {
  if (mode_.report_only) {
    writer_.write_through_status(stored, plan.node);
    return;
  }
  for (const Announcement& announcement : plan.announcements) {
    context_.announce(announcement);
  }
  if (drain_ && plan.drains()) {
    drain_->carry_out(plan, writer_.lets_evictions_go(stored, plan));
  }
  // The first eviction needs the pods anyway, and with their number in it the condition need not be written twice.
  Node wanted = plan.node;
  if (drain_ && plan.drains() && drain_->pods_expected_by()) {
    wanted.conditions = stored.conditions;
  }
  writer_.write(stored, wanted);
}

}  // namespace lifeboat::engine

#include "kube/request_queue.hpp"

#include <algorithm>

#include "core/base/assert.hpp"

namespace lifeboat::kube {
namespace {

// A class begins with few places, and earns more with each answer.
constexpr std::size_t first_places = 16;
constexpr std::size_t max_places = 32;
constexpr std::size_t eviction_places = 96;
// With those that hang. Cordons, reads and deletions are let past it.
constexpr std::size_t max_in_flight = 1024;
constexpr Duration stall_time = 2s;
constexpr Duration time_between_events_in_backlog = 1s;
constexpr Duration quick_answer = 5s;
constexpr Duration slowness_memory = 5min;

constexpr std::size_t index_of(Purpose purpose) { return std::to_underlying(purpose); }

}  // namespace

RequestQueue::Turn::Turn(RequestQueue& queue, const std::string& request_class, Priority priority)
    : queue_(queue),
      share_(queue.shares_[request_class]),
      purpose_(priority.purpose),
      serial_(queue.turns_taken_++),
      place_(share_.waiting.emplace(priority, this)) {
  queue_.changed_.notify();
}

RequestQueue::Turn::~Turn() {
  if (has_come()) {
    --share_.in_flight[index_of(purpose_)];
    --share_.all_in_flight;
    --queue_.all_in_flight_;
  } else {
    share_.waiting.erase(place_);
  }
  queue_.changed_.notify();
}

Task<> RequestQueue::Turn::wait() {
  while (!has_come()) {
    co_await granted_.wait();
  }
}

bool RequestQueue::Turn::is_stalled() const {
  const Instant now = queue_.loop_.now();
  return share_.is_stalled(now) || now < share_.paused_until;
}

bool RequestQueue::Turn::is_slow() const { return queue_.loop_.now() < share_.slow_until; }

void RequestQueue::Turn::report(const Feedback& feedback) {
  assert_that(has_come(), "a request is sent only in its turn");
  const Instant now = queue_.loop_.now();
  share_.paused_until = std::max(share_.paused_until, now + feedback.pause);
  const bool was_quick = now - *granted_at_ < quick_answer;
  if (feedback.timed_out || (is_slow() && !was_quick)) {
    share_.slow_until = now + slowness_memory;
  } else if (feedback.was_served && was_quick) {
    share_.slow_until = {};
  }
  share_.served += feedback.was_served ? 1 : 0;
  // An error that comes at once is no sign of hanging.
  if (feedback.was_served || now - *granted_at_ < stall_time) {
    share_.owed_since = share_.all_in_flight > 1 ? std::optional(now) : std::nullopt;
  }
}

bool RequestQueue::Share::is_stalled(Instant now) const { return owed_since && now >= *owed_since + stall_time; }

RequestQueue::RequestQueue(Loop& loop) : loop_(loop), changed_(loop), tasks_(loop) { tasks_.spawn(run()); }

void RequestQueue::limit_rate(std::size_t per_second, std::size_t burst) {
  spacing_ = Instant::duration{1s} / per_second;
  head_start_ = spacing_ * (burst - 1);
}

bool RequestQueue::is_stalled(const std::string& request_class) const {
  const auto share = shares_.find(request_class);
  return share != shares_.end() && share->second.is_stalled(loop_.now());
}

Task<bool> RequestQueue::wait_until_idle(std::optional<Instant> limit) {
  Turn turn(*this, "", {.purpose = Purpose::Idle});
  co_await turn.granted_.wait_until(limit);
  co_return turn.has_come();
}

Task<> RequestQueue::run() {
  for (;;) {
    co_await changed_.wait_until(grant_turns());
  }
}

// Returns when more may be granted, if nothing else happens.
std::optional<Instant> RequestQueue::grant_turns() {
  const Instant now = loop_.now();
  const auto rank_of = [](const Share& share) {
    return std::pair(share.waiting.begin()->first, share.waiting.begin()->second->serial_);
  };
  for (;;) {
    const Load load = take_stock(now);
    Share* first = nullptr;
    for (auto& [name, share] : shares_) {
      if (!share.waiting.empty() && (first == nullptr || rank_of(share) < rank_of(*first)) &&
          has_room(share, load, now)) {
        first = &share;
      }
    }
    if (first == nullptr) {
      return next_change(now);
    }
    if (now < next_in_line_ - head_start_) {
      return next_in_line_ - head_start_;
    }
    next_in_line_ = std::max(next_in_line_, now) + spacing_;
    Turn& turn = *first->waiting.extract(first->waiting.begin()).mapped();
    ++first->in_flight.at(index_of(turn.purpose_));
    ++first->all_in_flight;
    ++all_in_flight_;
    first->owed_since = first->owed_since.value_or(now);
    if (turn.purpose_ == Purpose::Event) {
      next_event_in_backlog_ = now + time_between_events_in_backlog;
    }
    turn.granted_at_ = now;
    turn.granted_.notify();
  }
}

RequestQueue::Load RequestQueue::take_stock(Instant now) {
  Load load;
  for (auto entry = shares_.begin(); entry != shares_.end();) {
    Share& share = entry->second;
    const bool is_unused = share.waiting.empty() && share.all_in_flight == 0 && now >= share.paused_until;
    if (is_unused) {
      share.owed_since.reset();
    } else if (!share.is_stalled(now)) {
      std::ranges::transform(load.in_flight, share.in_flight, load.in_flight.begin(), std::plus());
      const bool waits = !share.waiting.empty() && now >= share.paused_until;
      const Purpose next = waits ? share.waiting.begin()->first.purpose : Purpose::Idle;
      ++load.waiting_classes.at(index_of(next));
      load.evicting_classes += next == Purpose::Evict || share.in_flight[index_of(Purpose::Evict)] > 0 ? 1 : 0;
    }
    entry = is_unused && now >= share.slow_until ? shares_.erase(entry) : std::next(entry);
  }
  return load;
}

bool RequestQueue::has_room(const Share& share, const Load& load, Instant now) const {
  const Purpose purpose = share.waiting.begin()->first.purpose;
  const bool evicts_alone = purpose == Purpose::Evict && load.evicting_classes == 1;
  const std::size_t earned = std::min(first_places + (2 * share.served), evicts_alone ? eviction_places : max_places);
  if (now < share.paused_until || share.all_in_flight >= (share.is_stalled(now) ? first_places : earned) ||
      (purpose >= Purpose::Evict && all_in_flight_ >= max_in_flight)) {
    return false;
  }
  const std::size_t in_flight = load.in_flight.at(index_of(purpose));
  const auto waits = [&](Purpose other) { return load.waiting_classes.at(index_of(other)) > 0; };
  const bool has_backlog = waits(Purpose::Cordon) || waits(Purpose::Delete) || waits(Purpose::Evict);
  switch (purpose) {
    case Purpose::Cordon:
    case Purpose::Status:
    case Purpose::Read:
    case Purpose::Delete:
      return in_flight < 2 * max_places;
    case Purpose::Evict:  // Until all the nodes are cordoned, an evicted pod can land on another that is going.
      return in_flight < (waits(Purpose::Cordon) ? first_places : eviction_places);
    case Purpose::Event:
      return has_backlog ? in_flight == 0 && now >= next_event_in_backlog_ : in_flight < first_places;
    case Purpose::Idle:
      return !has_backlog && !waits(Purpose::Status) &&
             load.in_flight[index_of(Purpose::Status)] + load.in_flight[index_of(Purpose::Evict)] < first_places;
  }
  assert_exhaustive();
}

std::optional<Instant> RequestQueue::next_change(Instant now) const {
  std::optional<Instant> next;
  bool someone_waits = false;
  for (const auto& [name, share] : shares_) {
    someone_waits = someone_waits || !share.waiting.empty();
    for (const Instant instant :
         {next_event_in_backlog_, share.paused_until, share.owed_since ? *share.owed_since + stall_time : now}) {
      if (instant > now) {
        next = std::min(instant, next.value_or(instant));
      }
    }
  }
  return someone_waits ? next : std::nullopt;
}

}  // namespace lifeboat::kube

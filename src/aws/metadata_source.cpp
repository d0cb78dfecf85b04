#include "aws/metadata_source.hpp"

#include <algorithm>
#include <utility>

#include "runtime/backoff.hpp"

namespace lifeboat::aws {
namespace {

constexpr Duration spot_interval = 250ms;
constexpr Duration other_interval = 2s;
// An ended notice never starts a second drain, so one stray 404 must not end it.
constexpr Duration time_to_confirm_absence = 1500ms;
constexpr Duration time_to_count_as_blind = 10s;

}  // namespace

MetadataSource::MetadataSource(Loop& loop, std::shared_ptr<net::HttpClient> http, const Log& log, const Policy& policy,
                               Outputs outputs)
    : loop_(loop), client_(loop, std::move(http), log), outputs_(std::move(outputs)), tasks_(loop) {
  if (policy.drain_on_spot) {
    start({.path = "spot/instance-action", .source = "aws-metadata/spot", .interval = spot_interval, .read = read_spot},
          log);
  }
  if (policy.drain_on_maintenance) {
    start({.path = "events/maintenance/scheduled",
           .source = "aws-metadata/maintenance",
           .interval = other_interval,
           .read = read_maintenance},
          log);
  }
  if (policy.drain_on_lifecycle) {
    start({.path = "autoscaling/target-lifecycle-state",
           .source = "aws-metadata/lifecycle",
           .interval = other_interval,
           .read = read_lifecycle_state},
          log);
  }
  start({.path = "events/recommendations/rebalance",
         .source = "aws-metadata/rebalance",
         .interval = other_interval,
         .read = read_rebalance},
        log);
}

void MetadataSource::start(Item item, const Log& log) {
  Trouble trouble(loop_, log, "read instance metadata " + item.path);
  tasks_.spawn(poll_forever(pollers_.emplace_back(std::move(item), std::move(trouble))));
}

Result<> MetadataSource::health() const {
  for (const Poller& poller : pollers_) {
    if (!poller.last_success || poller.announced_blind) {
      return fail("instance metadata {} has not been read lately", poller.item.path);
    }
  }
  return {};
}

Task<> MetadataSource::poll_forever(Poller& poller) {
  const Duration interval = poller.item.interval;
  Backoff pauses(interval * 2, interval * 4);
  // All items keep to one beat, so that an idle agent wakes once for all that are due.
  for (Instant due = loop_.now();; co_await loop_.sleep_until(due)) {
    Duration pause = interval;
    if (const auto polled = co_await poll(poller)) {
      poller.trouble.resolve();
      poller.last_success = loop_.now();
      poller.failing_since.reset();
      poller.announced_blind = false;
      pauses.reset();
    } else {
      note_failure(poller, polled.error());
      pause = pauses.next(loop_);
    }
    due = std::max(due + pause, loop_.now());
  }
}

Task<Result<>> MetadataSource::poll(Poller& poller) {
  const auto body = co_await client_.get(poller.item.path);
  if (!body) {
    co_return std::unexpected(body.error());
  }
  Reading reading = *body ? poller.item.read(**body, loop_.wall_time()) : Reading{};
  Listing& listing = reading.listing;
  listing.source = poller.item.source;
  std::vector<std::string> ids;
  ids.reserve(listing.active.size());
  for (const Notice& notice : listing.active) {
    ids.push_back(notice.id);
  }
  if (ids != poller.ids || !poller.last_success || poller.failing_since) {
    poller.ids = std::move(ids);
    poller.ids_unchanged_since = loop_.now();
  }
  listing.conclusive = !reading.problem && loop_.now() - poller.ids_unchanged_since >= time_to_confirm_absence;
  // An empty listing that proves nothing would only displace one whose notices have yet to be stored.
  if (listing.conclusive || !listing.active.empty() || !listing.cancelled_ids.empty()) {
    outputs_.on_listing(std::move(listing));
  }
  co_return reading.problem ? Result<>(std::unexpected(*reading.problem)) : Result<>();
}

void MetadataSource::note_failure(Poller& poller, const Error& error) {
  poller.trouble.report(error.message);
  outputs_.on_failure();
  poller.failing_since = poller.failing_since.value_or(loop_.now());
  if (loop_.now() - *poller.failing_since < time_to_count_as_blind) {
    return;
  }
  if (std::ranges::none_of(pollers_, &Poller::announced_blind)) {
    outputs_.on_blind({.reason = "MonitorError",
                       .message = fmt::format("Notices may be missed: reading instance metadata {} keeps failing: {}",
                                              poller.item.path, error.message),
                       .warning = true});
  }
  poller.announced_blind = true;
}

}  // namespace lifeboat::aws

#include "sources/gcp/metadata_source.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/text.hpp"
#include "runtime/backoff.hpp"

namespace lifeboat::gcp {
namespace {

// Short, because it is also how long a connection that has silently died can hide a notice of 30 s.
constexpr Seconds poll_length = 10s;
// Only a server that does not hold polls open makes this a pause.
constexpr Duration shortest_interval = 100ms;

// Most VMs have no upcoming maintenance and no graceful shutdown, and say so with a status that comes at once.
constexpr Duration document_interval = 2s;

// A VM has the time of its own shutdown, or a notice of two minutes, and metadata does not say which.
Warning preemption(std::optional<Duration> notice) {
  constexpr Seconds shutdown = 30s;
  constexpr Duration longest_notice = 2min;
  return {.value = "TRUE",
          .source = "gcp-metadata/preempted",
          .kind = NoticeKind::SpotInterruption,
          .description = "Compute Engine is preempting this VM",
          .time_left = std::max<Duration>(notice.value_or(longest_notice), shutdown),
          .least_time_left = notice ? std::nullopt : std::optional<Duration>(shutdown),
          .shutdown_time = shutdown};
}

constexpr auto maintenance = std::to_array<Warning>({
    {"TERMINATE_ON_HOST_MAINTENANCE", "gcp-metadata/maintenance", NoticeKind::ScheduledEvent,
     "Compute Engine will stop this VM for host maintenance", 1h, false, std::nullopt, 60s},
    {"MIGRATE_ON_HOST_MAINTENANCE", "gcp-metadata/migration", NoticeKind::ScheduledEvent,
     "Compute Engine will migrate this VM while it runs", 1min, true},
});

Listing listing_of(const Warning& warning, std::string_view value, Time now) {
  Listing listing{.source = std::string(warning.source), .single_event = true, .conclusive = true};
  if (value == warning.value) {
    listing.active.push_back({.kind = warning.kind,
                              .id = fmt::format("{} {}", value, format_time(now)),
                              .code = warning.kind == NoticeKind::ScheduledEvent ? std::string(value) : "",
                              .description = std::string(warning.description),
                              .deadline = now + warning.time_left,
                              .soonest = warning.least_time_left.transform([&](Duration left) { return now + left; }),
                              .shutdown_time = warning.shutdown_time,
                              .harmless = warning.harmless});
  }
  return listing;
}

}  // namespace

MetadataSource::MetadataSource(Loop& loop, std::shared_ptr<net::HttpClient> http, const Log& log,
                               const EvacuatorPolicy& policy, Outputs outputs)
    : Source(loop, log, std::move(outputs)), http_(std::move(http)), tasks_(loop) {
  if (policy.drain_on_spot) {
    tasks_.spawn(follow(add_item("instance/preempted"),
                        {.quiet_value = "FALSE", .warnings = {preemption(policy.gcp_preemption_notice)}}));
  }
  if (policy.drain_on_maintenance) {
    tasks_.spawn(follow(add_item("instance/maintenance-event"),
                        {.quiet_value = "NONE", .warnings = {maintenance.begin(), maintenance.end()}}));
    tasks_.spawn(follow_document(add_optional_item("instance/upcoming-maintenance"),
                                 "gcp-metadata/upcoming-maintenance", read_upcoming_maintenance));
  }
  // It is a directory, for which the server answers only with a redirect unless the slash is there.
  tasks_.spawn(
      follow_document(add_optional_item("instance/shutdown-details/"), "gcp-metadata/shutdown", read_shutdown_details));
}

Task<Result<net::Response>> MetadataSource::get(std::string_view path, std::string_view etag, std::string_view more) {
  return http_->send({.target = fmt::format("/computeMetadata/v1/{}?wait_for_change=true&last_etag={}&timeout_sec={}{}",
                                            path, net::url_encode(etag), poll_length.count(), more),
                      .headers = {{"metadata-flavor", "Google"}},
                      .timeout = poll_length + 2s});
}

Task<> MetadataSource::follow_document(Item& item, std::string source, Read read) {
  for (std::string etag = "0";;) {
    const Instant began = loop().now();
    const auto response = co_await get(item.path, etag, "&alt=json&recursive=true");
    metadata::Reading reading =
        response ? co_await reading_of(*response, read) : metadata::Reading{.problem = response.error()};
    reading.listing.source = source;
    if (read == read_shutdown_details) {
      has_shutdown_begun_ = reading.has_shutdown_begun;
      shorten_preemption();
    }
    const Result<> outcome = publish_polled(item, std::move(reading));
    note_outcome(item, outcome);
    // An absence counts once a second poll agrees, which must not be held open.
    const bool has_synced =
        outcome && response->status == 200 && loop().now() - item.ids_unchanged_since >= document_interval;
    etag = has_synced && !response->header("etag").empty() ? excerpt(response->header("etag")) : "0";
    co_await loop().sleep_until(began + document_interval);
  }
}

// A preempted VM whose shutdown has begun has only the shutdown's time left, whatever notice it was created with.
void MetadataSource::shorten_preemption() {
  if (preemption_ && has_shutdown_begun_) {
    Notice& notice = preemption_->active.front();
    notice.deadline = std::min(*notice.deadline, now() + *notice.shutdown_time);
    publish(*preemption_);
  }
}

Task<metadata::Reading> MetadataSource::reading_of(const net::Response& response, Read read) {
  if (response.status == 404 || response.status == 503) {
    co_return {.proves_nothing = response.status == 503};
  }
  if (response.status != 200) {
    co_return {.problem = Error{fmt::format("HTTP {}", response.status)}};
  }
  metadata::Reading reading = read(response.body, now());
  for (Notice& notice : reading.listing.active) {
    if (notice.kind == NoticeKind::ScheduledEvent) {
      const auto behaviour = co_await get("instance/scheduling/on-host-maintenance", "0");
      if (!behaviour || behaviour->status >= 500) {
        co_return {.problem = Error{"it cannot be told whether the VM is migrated or stopped"}};
      }
      notice.harmless = behaviour->ok() && trim(behaviour->body) == "MIGRATE";
    }
  }
  co_return reading;
}

Task<> MetadataSource::follow(Item& item, Key key) {
  Backoff pauses(250ms, 1s);
  for (;;) {
    const Instant began = loop().now();
    const Result<> outcome = co_await await_change(item, key);
    note_outcome(item, outcome);
    if (outcome) {
      pauses.reset();
    } else {
      key.etag = "0";  // So that the next answer comes at once, and shows that all is well again.
    }
    co_await loop().sleep_until(began + (outcome ? shortest_interval : pauses.next(loop())));
  }
}

Task<Result<>> MetadataSource::await_change(const Item& item, Key& key) {
  const auto response = co_await get(item.path, key.etag);
  if (!response || response->status != 200) {
    co_return response ? fail("HTTP {}", response->status) : std::unexpected(response.error());
  }
  const std::string value(trim(response->body));
  if (value != key.quiet_value && std::ranges::count(key.warnings, value, &Warning::value) == 0) {
    co_return fail("the reply \"{}\" is not a known value", excerpt(value, 60));
  }
  const std::string etag = excerpt(response->header("etag"));
  key.etag = etag.empty() ? "0" : etag;
  if (key.value != value) {
    key.value = value;
    for (const Warning& warning : key.warnings) {
      Listing listing = listing_of(warning, value, now());
      if (warning.kind == NoticeKind::SpotInterruption) {
        preemption_ = listing.active.empty() ? std::nullopt : std::optional(listing);
      }
      publish(std::move(listing));
      shorten_preemption();
    }
  }
  co_return {};
}

}  // namespace lifeboat::gcp

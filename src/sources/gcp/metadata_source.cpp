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

constexpr auto preemption = std::to_array<Warning>({
    {"TRUE", "gcp-metadata/preempted", NoticeKind::SpotInterruption, "Compute Engine is preempting this VM", 30s,
     false},
});

constexpr auto maintenance = std::to_array<Warning>({
    {"TERMINATE_ON_HOST_MAINTENANCE", "gcp-metadata/maintenance", NoticeKind::ScheduledEvent,
     "Compute Engine will stop this VM for host maintenance", 1h, false},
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
                              .harmless = warning.harmless});
  }
  return listing;
}

}  // namespace

MetadataSource::MetadataSource(Loop& loop, std::shared_ptr<net::HttpClient> http, const Log& log, const Policy& policy,
                               Outputs outputs)
    : Source(loop, log, std::move(outputs)), http_(std::move(http)), tasks_(loop) {
  if (policy.drain_on_spot) {
    tasks_.spawn(follow(add_item("instance/preempted"), {.quiet_value = "FALSE", .warnings = preemption}));
  }
  if (policy.drain_on_maintenance) {
    tasks_.spawn(follow(add_item("instance/maintenance-event"), {.quiet_value = "NONE", .warnings = maintenance}));
  }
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
  const auto response = co_await http_->send(
      {.target = fmt::format("/computeMetadata/v1/{}?wait_for_change=true&last_etag={}&timeout_sec={}", item.path,
                             net::url_encode(key.etag), poll_length.count()),
       .headers = {{"metadata-flavor", "Google"}},
       .timeout = poll_length + 2s});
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
      publish(listing_of(warning, value, loop().wall_time()));
    }
  }
  co_return {};
}

}  // namespace lifeboat::gcp

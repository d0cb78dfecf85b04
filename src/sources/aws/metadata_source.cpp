#include "sources/aws/metadata_source.hpp"

#include <algorithm>
#include <utility>

#include "runtime/backoff.hpp"

namespace lifeboat::aws {
namespace {

constexpr Duration spot_interval = 250ms;
constexpr Duration other_interval = 2s;

}  // namespace

MetadataSource::MetadataSource(Loop& loop, std::shared_ptr<net::HttpClient> http, const Log& log,
                               const EvacuatorPolicy& policy, Outputs outputs)
    : Source(loop, log, std::move(outputs)), client_(loop, std::move(http), log), tasks_(loop) {
  if (policy.drain_on_spot) {
    tasks_.spawn(poll_forever(add_item("spot/instance-action"), "aws-metadata/spot", spot_interval, read_spot));
  }
  if (policy.drain_on_maintenance) {
    tasks_.spawn(poll_forever(add_item("events/maintenance/scheduled"), "aws-metadata/maintenance", other_interval,
                              read_maintenance));
  }
  if (policy.drain_on_lifecycle) {
    tasks_.spawn(poll_forever(add_item("autoscaling/target-lifecycle-state"), "aws-metadata/lifecycle", other_interval,
                              LifecycleReader()));
  }
  tasks_.spawn(poll_forever(add_item("events/recommendations/rebalance"), "aws-metadata/rebalance", other_interval,
                            read_rebalance));
}

Task<> MetadataSource::poll_forever(Item& item, std::string source, Duration interval, Read read) {
  Backoff pauses(interval * 2, interval * 4);
  // All items keep to one beat, so that an idle agent wakes once for all that are due.
  for (Instant due = loop().now();; co_await loop().sleep_until(due)) {
    const auto body = co_await client_.get(item.path);
    Reading reading = body && *body ? read(**body, now()) : Reading{};
    reading.listing.source = source;
    const Result<> outcome = body ? publish_polled(item, std::move(reading)) : std::unexpected(body.error());
    note_outcome(item, outcome);
    if (outcome) {
      pauses.reset();
    }
    due = std::max(due + (outcome ? interval : pauses.next(loop())), loop().now());
  }
}

}  // namespace lifeboat::aws

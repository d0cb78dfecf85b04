#include "sources/aws/metadata_notices.hpp"

#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "runtime/json.hpp"

namespace lifeboat::aws {
namespace {

using metadata::garbage;

Reading single(Notice notice) { return {.listing = {.active = {std::move(notice)}, .single_event = true}}; }

std::optional<Time> parse_event_time(JsonView text) {
  const auto time = parse_http_date(text.text());
  return time ? time : text.time();
}

// The state can lag behind the description.
bool is_over(JsonView event) {
  const std::string state = to_lower(event["State"].text());
  const std::string description = event["Description"].text();
  return state == "completed" || state == "canceled" || state == "cancelled" ||
         description.starts_with("[Completed]") || description.starts_with("[Canceled]");
}

Result<> add_event(Listing& listing, JsonView event) {
  const std::string code = excerpt(event["Code"].text(), 64);
  const auto start = parse_event_time(event["NotBefore"]);
  std::string id = excerpt(event["EventId"].text(), 128);
  if (id.empty() && start && !code.empty()) {
    id = fmt::format("{} {}", code, format_time(*start));
  }
  if (!id.empty() && is_over(event)) {
    listing.cancelled_ids.push_back(std::move(id));
    return {};
  }
  if (id.empty() || !start) {
    return fail("a scheduled event has no readable NotBefore or EventId");
  }
  if (std::ranges::count(listing.active, id, &Notice::id) > 0) {
    return {};
  }
  std::string description =
      fmt::format("EC2 has scheduled {} for {}", code.empty() ? "an event" : code, format_time(*start));
  if (const std::string detail = excerpt(event["Description"].text()); !detail.empty()) {
    description += ": " + detail;
  }
  listing.active.push_back({.kind = NoticeKind::ScheduledEvent,
                            .id = std::move(id),
                            .code = code,
                            .description = std::move(description),
                            .start = start,
                            .deadline = start,
                            .window_end = parse_event_time(event["NotAfter"])});
  return {};
}

}  // namespace

Reading read_spot(std::string_view body, Time /*now*/) {
  const auto document = parse_json(body);
  if (!document) {
    return garbage("is " + document.error().message);
  }
  const std::string action = excerpt(JsonView(*document)["action"].text(), 64);
  const auto time = JsonView(*document)["time"].time();
  if (action.empty() || !time) {
    return garbage("has no readable action and time");
  }
  return single({.kind = NoticeKind::SpotInterruption,
                 .id = format_time(*time),
                 .code = action,
                 .description = fmt::format("EC2 will {} this spot instance at {}", action, format_time(*time)),
                 .deadline = time});
}

Reading read_rebalance(std::string_view body, Time /*now*/) {
  const auto document = parse_json(body);
  const auto time = document ? JsonView(*document)["noticeTime"].time() : std::nullopt;
  if (!time) {
    return garbage(document ? "has no readable noticeTime" : "is " + document.error().message);
  }
  return single(
      {.kind = NoticeKind::RebalanceRecommendation,
       .id = format_time(*time),
       .description = fmt::format("EC2 advised at {} that this spot instance is at raised risk of interruption",
                                  format_time(*time))});
}

Reading read_maintenance(std::string_view body, Time /*now*/) {
  const auto document = parse_json(body);
  if (!document || !document->is_array()) {
    return garbage(document ? "is not a list" : "is " + document.error().message);
  }
  Reading reading;
  for (const JsonView event : JsonView(*document).items()) {
    if (const auto added = add_event(reading.listing, event); !added) {
      reading.problem = added.error();
    }
  }
  if (auto& active = reading.listing.active; active.size() > max_scheduled_events) {
    std::ranges::sort(active, {}, &Notice::start);
    active.resize(max_scheduled_events);
    reading.problem = Error{fmt::format("there are more than {} scheduled events", max_scheduled_events)};
  }
  return reading;
}

Reading LifecycleReader::operator()(std::string_view body, Time now) {
  constexpr std::array<std::string_view, 3> staying = {"InService", "Detached", "Standby"};
  const std::string_view state = trim(body);
  if (state == "Terminated") {
    // The state has neither an id nor a time, so each sighting is named after its own.
    return single({.kind = NoticeKind::ASGLifecycle,
                   .id = "Terminated " + format_time(now),
                   .description = "The Auto Scaling group is terminating this instance"});
  }
  if (state.starts_with("Warmed:")) {
    return was_in_service_ ? single({.kind = NoticeKind::ASGLifecycle,
                                     .id = "Warmed " + format_time(now),
                                     .description = "The Auto Scaling group is moving this instance to its warm pool"})
                           : Reading{.proves_nothing = true};
  }
  if (std::ranges::count(staying, state) > 0) {
    was_in_service_ = true;
    return {};
  }
  return garbage("is not a lifecycle state");
}

}  // namespace lifeboat::aws

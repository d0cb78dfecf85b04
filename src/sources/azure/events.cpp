#include "sources/azure/events.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "runtime/json.hpp"

namespace lifeboat::azure {
namespace {

Notice notice_for(JsonView event, std::optional<Time> not_before, Time now) {
  const std::string type = excerpt(event["EventType"].text(), 64);
  std::string description = not_before ? fmt::format("Azure has scheduled {} for {}", type, format_time(*not_before))
                                       : "Azure has started " + type;
  if (const std::string detail = excerpt(event["Description"].text()); !detail.empty()) {
    description += ": " + detail;
  }
  const bool is_the_end = type == "Preempt" || type == "Terminate";
  // A VM that hears of a restart only once it has started is back from it already.
  const bool is_a_coming_restart = (type == "Reboot" || type == "Redeploy") && not_before;
  return {.kind = type == "Preempt" ? NoticeKind::SpotInterruption : NoticeKind::ScheduledEvent,
          .id = to_lower(excerpt(event["EventId"].text(), 128)),
          .code = type,
          .description = std::move(description),
          .start = not_before,
          .deadline = not_before.value_or(now),
          .harmless = !is_the_end && !is_a_coming_restart};
}

}  // namespace

Schedule read_events(std::string_view body, std::string_view vm_name, const EvacuatorPolicy& policy, Time now) {
  Schedule schedule;
  Listing& listing = schedule.reading.listing;
  std::optional<Error>& problem = schedule.reading.problem;
  listing.source = notice_source;
  const json::value document = parse_json(body).value_or(nullptr);
  if (!JsonView(document)["Events"].is_array()) {
    problem = Error{"the reply is not a list of events"};
  }
  for (const JsonView event : JsonView(document)["Events"].items()) {
    const std::vector<std::string> resources = event["Resources"].texts();
    if (std::ranges::count(resources, to_lower(vm_name), to_lower) == 0) {
      continue;
    }
    const bool has_started = event["EventStatus"].text() == "Started";
    const auto not_before = has_started ? std::nullopt : parse_http_date(event["NotBefore"].text());
    Notice notice = notice_for(event, not_before, now);
    if (notice.id.empty() || notice.code.empty() || (!has_started && !not_before)) {
      problem = Error{"an event has no readable EventId, EventType or NotBefore"};
    } else if (listing.active.size() == max_events) {
      problem = Error{fmt::format("there are more than {} events", max_events)};
    } else if (notice.kind == NoticeKind::SpotInterruption ? policy.drain_on_spot : policy.drain_on_maintenance) {
      if (!has_started && resources.size() == 1) {
        schedule.ours_alone.push_back(event["EventId"].text());
      }
      listing.active.push_back(std::move(notice));
    }
  }
  return schedule;
}

bool is_drained_for(const Node& node, std::string_view event_id) {
  const Notice* notice = node.find_event(notice_source, to_lower(event_id));
  return notice != nullptr && notice->is_active() && notice->action == Action::Drain && node.progress().finished;
}

}  // namespace lifeboat::azure

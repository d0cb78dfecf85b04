#include "core/base/text.hpp"
#include "runtime/json.hpp"
#include "sources/gcp/metadata_source.hpp"

namespace lifeboat::gcp {
namespace {

using metadata::Reading;

// The most that a graceful shutdown can be set to, what it is by default, and what a VM has once it is stopping.
constexpr Duration longest_shutdown = 6h;
constexpr Duration usual_shutdown = 10min;
constexpr Duration time_to_power_off = 2min;

// `name` is in lower case, with nothing between its words.
JsonView field(JsonView object, std::string_view name) {
  for (const std::string_view key : object.keys()) {
    std::string plain = to_lower(key);
    std::erase_if(plain, [](char c) { return c == '_' || c == '-'; });
    if (plain == name) {
      return object[key];
    }
  }
  return {};
}

// A value that is not JSON, such as a bare NONE, reads as a text.
json::value document_of(std::string_view body) {
  const json::value document = parse_json(body).value_or(json::value(trim(body)));
  return document.is_string() ? parse_json(document.get_string()).value_or(document) : document;
}

bool says_nothing_is_due(JsonView word) {
  return word.is_text() && (word.text().empty() || word.text() == "NONE" || word.text().ends_with("UNSPECIFIED"));
}

using metadata::garbage;

// 600, "600", "600s" or {"seconds": "600"}.
std::optional<Duration> duration_of(JsonView value) {
  const JsonView amount = value.is_object() ? value["seconds"] : value;
  const auto seconds = amount.is_text() ? parse_integer(amount.text()) : amount.integer();
  const auto duration = seconds ? Seconds{std::clamp<std::int64_t>(*seconds, -1, longest_duration.count())}
                                : parse_duration(amount.text());
  return duration >= 0s && duration <= longest_shutdown ? duration : std::nullopt;
}

}  // namespace

Reading read_upcoming_maintenance(std::string_view body, Time /*now*/) {
  const json::value document = document_of(body);
  const JsonView event(document);
  const JsonView type = field(event, "maintenancetype").exists() ? field(event, "maintenancetype") : event["type"];
  if (event["error"].exists()) {
    return {.proves_nothing = true};
  }
  if (says_nothing_is_due(event) || says_nothing_is_due(type) || (event.is_object() && event.keys().empty())) {
    return {};
  }
  const auto start = field(event, "windowstarttime").time();
  if (!start && field(event, "maintenancestatus").text() != "ONGOING") {
    return garbage("has no readable windowStartTime");
  }
  const std::string code = excerpt(type.text(), 64);
  return {.listing = {.active = {{.kind = NoticeKind::ScheduledEvent,
                                  .id = start ? format_time(*start) : "ONGOING",
                                  .code = code,
                                  .description =
                                      start ? "Compute Engine has scheduled host maintenance for " + format_time(*start)
                                            : "Compute Engine has begun host maintenance",
                                  .start = start,
                                  .deadline = start,
                                  .window_end = field(event, "windowendtime").time(),
                                  .lasts_while_listed = true}}}};
}

Reading read_shutdown_details(std::string_view body, Time now) {
  const json::value document = document_of(body);
  const JsonView details(document);
  const JsonView state = field(details, "stopstate");
  if (says_nothing_is_due(details) || says_nothing_is_due(state) || (details.is_object() && !state.exists())) {
    return {};
  }
  if (state.text() != "PENDING_STOP" && state.text() != "STOPPING") {
    // What an idle VM says is not documented.
    return details.is_object() ? Reading{.proves_nothing = true} : garbage("has no stopState");
  }
  const Time requested = field(details, "requesttimestamp").time().value_or(now);
  const auto allowed = state.text() == "STOPPING" ? time_to_power_off : duration_of(field(details, "maxduration"));
  const bool deletes = field(details, "targetstate").text() == "DELETED";
  return {.listing = {.active = {{.kind = NoticeKind::StateChange,
                                  .id = format_time(requested),
                                  .code = deletes ? "DELETED" : "STOPPED",
                                  .description = fmt::format("Compute Engine is shutting this VM down, to {} it",
                                                             deletes ? "delete" : "stop"),
                                  .deadline = requested + allowed.value_or(longest_shutdown),
                                  .soonest = allowed ? std::nullopt : std::optional(requested + usual_shutdown)}},
                      .single_event = true},
          .has_shutdown_begun = state.text() == "STOPPING"};
}

}  // namespace lifeboat::gcp

#include "core/base/enum_names.hpp"
#include "core/base/text.hpp"
#include "store/spec_reader.hpp"
#include "store/time_zone.hpp"

namespace lifeboat::store {
namespace {

constexpr auto day_names = std::to_array<std::string_view>({"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"});

Result<std::chrono::minutes> time_of_day(JsonView window, std::string_view key) {
  const std::string text = window[key].exists() ? window[key].text() : "00:00";
  const std::vector<std::string_view> parts = split(text, ':');
  const std::int64_t hour = parts.size() == 2 ? parse_integer(parts[0]).value_or(-1) : -1;
  const std::int64_t minute = parts.size() == 2 ? parse_integer(parts[1]).value_or(-1) : -1;
  if (hour < 0 || minute < 0 || minute > 59 || hour > (key == "end" && minute == 0 ? 24 : 23)) {
    return fail("{} is \"{}\", not a time such as 22:00", key, excerpt(text, 40));
  }
  return std::chrono::minutes{(hour * 60) + minute};
}

Result<absl::TimeZone> zone_of(JsonView window) {
  const std::string name = window["timeZone"].exists() ? window["timeZone"].text() : "UTC";
  if (const auto zone = find_time_zone(name)) {
    return *zone;
  }
  return fail("timeZone is \"{}\", not the name of a zone, such as Europe/Berlin", excerpt(name, 60));
}

}  // namespace

Result<StartWindow> decode_window(JsonView window) {
  const auto start = time_of_day(window, "start");
  const auto end = time_of_day(window, "end");
  const auto zone = zone_of(window);
  if (!start || !end) {
    return std::unexpected(start ? end.error() : start.error());
  }
  RETURN_IF_ERROR(zone);
  StartWindow decoded{.start = *start, .end = *end, .to_time = [zone = *zone](LocalTime local) {
                        const auto found = zone.At(absl::CivilSecond(1970) + local.time_since_epoch().count());
                        const bool is_skipped = found.kind == absl::TimeZone::TimeInfo::SKIPPED;
                        return Time{Seconds{absl::ToUnixSeconds(is_skipped ? found.trans : found.pre)}};
                      }};
  for (const std::string& name : window["days"].texts()) {
    const auto day = parse_in<std::size_t>(day_names, name);
    if (!day) {
      return fail("days has \"{}\", which is not one of Mon, Tue, Wed, Thu, Fri, Sat and Sun", excerpt(name, 40));
    }
    decoded.days.set(*day);
  }
  if (decoded.days.none()) {
    decoded.days.set();
  }
  return decoded;
}

}  // namespace lifeboat::store

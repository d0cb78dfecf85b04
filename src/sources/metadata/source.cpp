#include "sources/metadata/source.hpp"

#include <algorithm>
#include <utility>

#include "core/base/find.hpp"

namespace lifeboat::metadata {
namespace {

// An ended notice never starts a second drain, so one stray answer must not end it.
constexpr Duration time_to_confirm_absence = 1500ms;
constexpr Duration time_to_count_as_unreadable = 10s;
constexpr Duration time_to_count_as_silent = 15s;

}  // namespace

Result<> Source::health() const {
  for (const Item& item : items_) {
    if (!item.is_optional && (!item.was_read || item.is_unreadable)) {
      return fail("instance metadata {} has not been read lately", item.path);
    }
  }
  return {};
}

Source::Item& Source::add_optional_item(const std::string& path) {
  Item& item = add_item(path);
  item.is_optional = true;
  return item;
}

Source::Item& Source::add_item(const std::string& path) {
  return items_.emplace_back(path, FailureLog(loop_, log_, "read instance metadata " + path));
}

Result<> Source::publish_polled(Item& item, Reading reading) {
  Listing& listing = reading.listing;
  if (auto ids = collect(listing.active, &Notice::id); ids != item.ids || !item.was_read || item.failing_since) {
    item.ids = std::move(ids);
    item.ids_unchanged_since = loop_.now();
  }
  listing.conclusive =
      !reading.problem && !reading.proves_nothing && loop_.now() - item.ids_unchanged_since >= time_to_confirm_absence;
  listing.is_silent = reading.proves_nothing && loop_.now() - item.ids_unchanged_since >= time_to_count_as_silent;
  // An empty listing that proves nothing would only displace one whose notices have yet to be stored.
  if (listing.conclusive || listing.is_silent || !listing.active.empty() || !listing.cancelled_ids.empty()) {
    publish(std::move(listing));
  }
  return reading.problem ? Result<>(std::unexpected(*reading.problem)) : Result<>();
}

void Source::note_outcome(Item& item, const Result<>& outcome) {
  if (outcome) {
    item.failures.resolve();
    item.was_read = true;
    item.failing_since.reset();
    item.is_unreadable = false;
    return;
  }
  item.failures.report(outcome.error().message);
  outputs_.on_failure(item.path);
  item.failing_since = item.failing_since.value_or(loop_.now());
  if (loop_.now() - *item.failing_since < time_to_count_as_unreadable) {
    return;
  }
  if (std::ranges::none_of(items_, &Item::is_unreadable)) {
    outputs_.on_unreadable(
        {.reason = "MonitorError",
         .message = fmt::format("Notices may be missed: reading instance metadata {} keeps failing: {}", item.path,
                                outcome.error().message),
         .warning = true});
  }
  item.is_unreadable = true;
}

}  // namespace lifeboat::metadata

#include "core/notices/listing.hpp"

#include <algorithm>
#include <utility>

#include "core/base/find.hpp"
#include "core/notices/lifetime.hpp"

namespace lifeboat {
namespace {

Notice* find_same_event(Node& node, const Listing& listing, const Notice& reported) {
  Notice* ongoing = nullptr;
  for (Notice& notice : node.notices) {
    if (notice.source != listing.source) {
      continue;
    }
    if (notice.id == reported.id) {
      return &notice;
    }
    if (listing.single_event && notice.is_active()) {
      ongoing = &notice;
    }
  }
  return ongoing;
}

void reschedule(Notice& notice, const Notice& reported) {
  if (reported.start > notice.start) {
    notice.action = std::min(notice.action, Action::Report);  // Decided afresh: it may no longer be due.
  }
  notice.start = reported.start;
  notice.deadline = reported.deadline;
  notice.window_end = reported.window_end;
  notice.description = reported.description;
}

void update(Notice& notice, const Notice& reported, bool single_event, Time now) {
  if (notice.done_reason == ending::survived && reported.start != notice.start && reported.start > now) {
    // The event never happened, and has a new date.
    notice.done.reset();
    notice.done_reason.clear();
  }
  if (!notice.is_active()) {
    return;
  }
  // A report with a deadline and no start is of an event that is under way, which cannot be put off.
  if (!single_event && (reported.start || !reported.deadline)) {
    reschedule(notice, reported);
    return;
  }
  if (reported.deadline && reported.deadline < notice.deadline) {
    notice.deadline = reported.deadline;
    notice.start = std::min(notice.start, reported.deadline);
  }
  if (!single_event && notice.start && !notice.window_end) {
    notice.window_end = std::max(reported.deadline, notice.start);
  }
  // A time that keeps moving away is not followed, but the event is not over while it does.
  if (single_event && notice.deadline && reported.deadline > now &&
      now > std::max(notice.deadline, notice.window_end).value() + survival_time / 2) {
    notice.window_end = reported.deadline;
  }
}

void make_room(std::vector<Notice>& notices) {
  if (notices.size() < max_notices_per_node) {
    return;
  }
  const auto ended_at = [](const Notice& notice) {
    return notice.listed ? Time::max() : notice.done.value_or(Time::max());
  };
  if (const auto oldest = std::ranges::min_element(notices, {}, ended_at); ended_at(*oldest) != Time::max()) {
    notices.erase(oldest);
  }
}

const Notice& add(Node& node, Notice notice, Time now) {
  notice.name = notice_name(notice.kind, notice.source, notice.id);
  for (std::string salted = notice.id;
       node.find_unreadable(notice.name) != nullptr || node.find_notice(notice.name) != nullptr;) {
    salted += '+';
    notice.name = notice_name(notice.kind, notice.source, salted);
  }
  notice.seen = now;
  notice.boot_id = node.boot_id;
  make_room(node.notices);
  return node.notices.emplace_back(std::move(notice));
}

}  // namespace

void apply_listing(Node& node, const Listing& listing, Time now) {
  std::vector<std::string> listed_names;
  for (Notice reported : listing.active) {
    reported.source = listing.source;
    reported.listed = true;
    if (Notice* known = find_same_event(node, listing, reported)) {
      known->listed = true;
      known->lasts_while_listed = reported.lasts_while_listed;
      update(*known, reported, listing.single_event, now);
      listed_names.push_back(known->name);
    } else {
      listed_names.push_back(add(node, std::move(reported), now).name);
    }
  }
  for (Notice& notice : node.notices) {
    if (notice.source != listing.source || std::ranges::count(listed_names, notice.name) > 0) {
      continue;
    }
    const bool cancelled = std::ranges::count(listing.cancelled_ids, notice.id) > 0;
    if (!cancelled && !listing.conclusive) {
      notice.listed = notice.listed && !(listing.is_silent && notice.lasts_while_listed);
      continue;
    }
    notice.listed = cancelled;
    if (notice.is_active()) {
      notice.end(cancelled ? ending::cancelled : ending::withdrawn, now);
    }
  }
}

void apply_report(Node& node, const Notice& report, Time now) {
  Notice* known = find_same_event(node, {.source = report.source}, report);
  if (known == nullptr) {
    add(node, report, now);
  } else if (!report.is_active()) {
    if (known->is_active() || known->done_reason == ending::survived) {
      known->end(report.done_reason, now);
    }
  } else if (known->hook.is_open() && report.hook.heartbeat >= known->hook.heartbeat) {
    known->hook = report.hook;
    known->window_end = std::max(known->window_end, report.window_end);
    known->deadline = report.deadline;
  } else if (report.kind == NoticeKind::MachineDeletion) {
    known->timeout = report.timeout;
    set_if_empty(known->machine_gone, report.machine_gone);
  } else if (report.kind == NoticeKind::ScheduledEvent && report.issued > known->issued) {
    known->issued = report.issued;
    update(*known, report, false, now);
  }
}

}  // namespace lifeboat

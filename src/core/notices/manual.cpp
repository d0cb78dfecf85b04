#include "core/notices/manual.hpp"

#include <algorithm>

#include "core/base/find.hpp"
#include "core/notices/deadline.hpp"
#include "core/notices/listing.hpp"

namespace lifeboat {
namespace {

bool is_standing_manual(const Notice& notice) { return notice.kind == NoticeKind::Manual && notice.is_active(); }

bool is_drain_request(const Notice& notice) {
  return is_standing_manual(notice) && notice.source == source_name::command;
}

// Without the name that the API server has for them, and the reason, which only --reason adds.
std::string_view requester_in(std::string_view description) {
  return trim(description.substr(0, description.find_first_of("(:")));
}

// It still waits for its turn, it has finished or run out, the node has been uncordoned by hand, or the command that
// did the work was cut short.
bool is_over(const Notice& request, const Node& node, Time now) {
  const bool was_dropped = !node.unschedulable || (node.claim() != nullptr && node.claim()->has_left);
  return node.progress().finished || stated_deadline(request, node).value_or(Time::max()) <= now ||
         (request.action == Action::Drain ? was_dropped : request.is_paced);
}

Notice with_terms(Notice notice, const ManualDrain& request, const Node& node, Time now) {
  notice.is_paced = !request.batch.empty();
  notice.deadline =
      request.time_allowed && !notice.is_paced ? std::optional(now + *request.time_allowed) : std::nullopt;
  notice.timeout = request.time_allowed && notice.is_paced
                       ? std::optional(std::chrono::ceil<Seconds>(*request.time_allowed))
                       : std::nullopt;
  notice.drain_began.reset();
  notice.batch = request.batch;
  notice.max_concurrent = request.max_concurrent;
  notice.group_labels = request.group_labels;
  // A node that is in use has to wait for its turn again.
  if (notice.is_paced && !node.unschedulable) {
    notice.action = Action::None;
    notice.hold.reset();
  }

  notice.pod_grace = request.pod_grace;
  notice.skip_wait = request.skip_wait;
  notice.replace_first = request.replace_first;
  notice.make_room = request.make_room;
  notice.skips_eviction = request.skips_eviction;
  notice.consent = request.consent;
  notice.only_reboots = request.only_reboots;
  notice.ignores_pause = request.ignores_pause;
  notice.settle_timeout = request.settle_timeout;
  return notice;
}

void add_request(Node& node, const ManualDrain& request, Time now) {
  Notice notice{.kind = NoticeKind::Manual,
                .source = std::string(source_name::command),
                .id = format_time(now),
                .description = request.description};
  while (node.find_event(notice.source, notice.id) != nullptr) {
    notice.id += '+';
  }
  apply_report(node, with_terms(notice, request, node, now), now);
}

// The node has been back in use, so this is a new drain, and a person's deadline that the last one met is spent.
void start_over(Node& node, Time now) {
  Record& record = *node.record;
  if (record.terms && record.progress.finished) {
    for (Cause& cause : record.terms->causes) {
      const Notice* notice = node.find_notice(cause.notice);
      const auto due = notice != nullptr && notice->kind == NoticeKind::Manual
                           ? time_of(deadline_of(*notice, node, &cause, now))
                           : std::nullopt;
      cause.spent_deadline = due && due < now ? due : cause.spent_deadline;
    }
  }
  record.progress = {};
  record.stage.reset();
}

}  // namespace

const Notice* find_manual_notice(const Node& node) { return find_pointer(node.notices, is_standing_manual); }

const Notice* find_drain_request(const Node& node) { return find_pointer(node.notices, is_drain_request); }

void request_drain(Node& node, const ManualDrain& request, Time now) {
  const bool has_terms = request.time_allowed || request.pod_grace || request.skip_wait || request.replace_first ||
                         request.make_room || request.skips_eviction || request.settle_timeout ||
                         request.consent != Consent{} || request.ignores_pause;
  bool is_stored = false;
  for (Notice& notice : node.notices) {
    if (!is_drain_request(notice)) {
      continue;
    }
    const bool is_own = requester_in(notice.description) == requester_in(request.description);
    // A request that has been stored already must not be renewed again, or it would lose its hold.
    const bool is_replaced = (request.batch.empty() || notice.batch != request.batch) &&
                             (is_over(notice, node, now) || (has_terms && is_own));
    is_stored = is_stored || (!request.batch.empty() && notice.batch == request.batch);
    if (is_replaced && is_stored) {
      notice.end(ending::withdrawn, now);
    } else if (const Notice renewed = with_terms(notice, request, node, now); is_replaced && renewed != notice) {
      notice = renewed;
      notice.description = request.description;
      notice.seen = now;
    } else if (!has_terms && !request.batch.empty()) {
      notice.batch = request.batch;
    }
    is_stored = is_stored || is_replaced;
  }
  if (!is_stored && (has_terms || find_drain_request(node) == nullptr)) {
    add_request(node, request, now);
  }
  if (node.record && !node.unschedulable) {
    start_over(node, now);
  }
  // Whoever asks again means to wait again.
  if (node.record && node.record->settling.since) {
    Settling& settling = node.record->settling;
    settling.since = now;

    settling.has_timed_out = false;
    settling.as_of.reset();
  }
}

void withdraw_manual_notices(Node& node, Time now) {
  for (Notice& notice : node.notices) {
    if (is_standing_manual(notice)) {
      notice.end(ending::withdrawn, now);
    }
  }
}

}  // namespace lifeboat

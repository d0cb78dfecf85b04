#include "core/notices/manual.hpp"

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

// The notice that is asked for, under the name of `stored` and with what has been done for that one.
Notice with_terms(const Notice& stored, const ManualDrain& request, const Node& node, Time now) {
  const auto kept = [](auto& each) {
    return std::tie(each.name, each.source, each.id, each.description, each.seen, each.boot_id, each.action, each.hold,
                    each.paused_at, each.webhook_sent, each.webhook_by, each.history, each.stored);
  };
  Notice notice = request.notice;
  kept(notice) = kept(stored);
  notice.is_paced = !notice.batch.empty();
  if (request.time_allowed && notice.is_paced) {
    notice.timeout = std::chrono::ceil<Seconds>(*request.time_allowed);
  } else if (request.time_allowed) {
    notice.deadline = now + *request.time_allowed;
  }
  // A node that is in use has to wait for its turn again.
  if (notice.is_paced && !node.unschedulable) {
    notice.action = Action::None;
    notice.hold.reset();
  }
  return notice;
}

void add_request(Node& node, const ManualDrain& request, Time now) {
  Notice notice{
      .source = std::string(source_name::command), .id = format_time(now), .description = request.notice.description};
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
      if (due && due < now) {
        cause.spent_deadline = due;
      }
    }
  }
  record.progress = {};
  record.stage.reset();
}

}  // namespace

const Notice* find_manual_notice(const Node& node) { return find_pointer(node.notices, is_standing_manual); }

const Notice* find_drain_request(const Node& node) { return find_pointer(node.notices, is_drain_request); }

void request_drain(Node& node, const ManualDrain& request, Time now) {
  const Notice& asked = request.notice;
  const bool has_terms = request.time_allowed || asked.pod_grace || asked.skip_wait || asked.replace_first ||
                         asked.make_room || asked.skips_eviction || asked.settle_timeout ||
                         asked.consent != Consent{} || asked.ignores_pause;
  bool is_stored = false;
  for (Notice& notice : node.notices) {
    if (!is_drain_request(notice)) {
      continue;
    }
    const bool is_own = requester_in(notice.description) == requester_in(asked.description);
    // A request that has been stored already must not be renewed again, or it would lose its hold.
    const bool is_replaced =
        (asked.batch.empty() || notice.batch != asked.batch) && (is_over(notice, node, now) || (has_terms && is_own));
    is_stored = is_stored || (!asked.batch.empty() && notice.batch == asked.batch);
    if (is_replaced && is_stored) {
      notice.end(ending::withdrawn, now);
    } else if (const Notice renewed = with_terms(notice, request, node, now); is_replaced && renewed != notice) {
      notice = renewed;
      notice.description = asked.description;
      notice.seen = now;
    } else if (!has_terms && !asked.batch.empty()) {
      notice.batch = asked.batch;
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

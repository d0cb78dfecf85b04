#include "store/annotations.hpp"

#include <algorithm>
#include <expected>
#include <tuple>
#include <utility>

#include "core/base/text.hpp"
#include "store/history_format.hpp"
#include "store/record_format.hpp"
#include "store/settling_format.hpp"
#include "store/stored_fields.hpp"
#include "store/visit_format.hpp"

namespace lifeboat::store {
namespace {

using stored_fields::Reader;
using stored_fields::Writer;

constexpr std::size_t max_annotation_bytes = 256UZ << 10U;  // The API server's limit, for all of an object's.
constexpr std::size_t room_for_a_notice = 2UZ << 10U;

// Release 0.1 keeps several meanings in `code`, `start` and `windowEnd`, and updates only those. So they are still
// written, as copies, and where one is there it is the fresher.
void take_from_shared_fields(Notice& notice) {
  const auto move_into = [](std::optional<Time>& own, std::optional<Time>& shared) {
    own = shared ? shared : own;
    shared.reset();
  };
  if (concerns_own_step(notice.kind)) {
    notice.provider = notice.code.empty() ? notice.provider : notice.code;
    notice.code.clear();
  }
  if (concerns_own_step(notice.kind) || notice.start == notice.drain_began) {
    move_into(notice.drain_began, notice.start);
  }
  if (notice.kind == NoticeKind::MachineDeletion) {
    move_into(notice.machine_gone, notice.window_end);
  } else if (!notice.hook.name.empty()) {
    move_into(notice.hook.ends, notice.window_end);
  }
}

// `force` covers both, unless the other field says otherwise.
Consent read_consent(Reader& reader) {
  const bool force = reader.flag("force");
  return {.unmanaged_pods = force,
          .local_data = reader.lenient()["deleteEmptyDirData"].exists() ? reader.flag("deleteEmptyDirData") : force};
}

void write_consent(Writer& writer, const Consent& consent) {
  writer.flag("force", consent.unmanaged_pods);
  writer.nested("deleteEmptyDirData", consent.local_data == consent.unmanaged_pods ? "" : to_json(consent.local_data));
}

std::expected<Notice, Unreadable> decode_notice(const std::string& name, const std::string& stored) {
  Reader reader(name, stored);
  const std::string kind_name = reader.text("kind");
  const auto kind = parse_notice_kind(kind_name);
  if (kind_name.empty()) {
    reader.complain("it has no \"kind\"");
  } else if (!kind) {
    reader.blame_later_release(fmt::format("it has kind \"{}\"", excerpt(kind_name, 40)));
  }
  const auto seen = reader.time("seen");
  if (!seen) {
    reader.complain("it has no \"seen\"");
  }
  const auto action = parse_action(reader.text("action"));
  if (!action) {
    reader.blame_later_release("it has an unknown \"action\"");
  }

  const auto hold = parse_in<HoldReason>(hold_reason_names, reader.lenient()["hold"].text());
  Notice notice{.name = name,
                .kind = kind.value_or(NoticeKind::Manual),
                .source = reader.text("source"),
                .id = reader.text("id"),
                .code = reader.text("code"),
                .provider = reader.text("provider"),
                .instance = reader.lenient()["instance"].text(),
                .group = reader.lenient()["group"].text(),
                .description = reader.text("description"),
                .seen = seen.value_or(Time{}),
                .issued = reader.time("issued"),
                .start = reader.time("start"),
                .deadline = reader.time("deadline"),
                .soonest = reader.time("soonest"),
                .shutdown_time = reader.seconds("shutdownTime"),
                .timeout = reader.seconds("drainTimeout"),
                .drain_began = reader.time("drainBegan"),
                .window_end = reader.time("windowEnd"),
                .machine_gone = reader.time("machineGone"),
                .expiry = reader.time("expiry"),
                .pod_grace = reader.seconds("podGrace"),
                .skip_wait = reader.seconds("skipWaitForDelete"),
                .replace_first = reader.flag("replaceFirst"),
                .make_room = reader.flag("makeRoom"),
                .skips_eviction = reader.flag("disableEviction"),
                .consent = read_consent(reader),
                .only_reboots = reader.flag("rebootOnly"),
                .ignores_pause = reader.flag("ignorePause"),
                .settle_timeout = reader.duration("settleTimeout"),
                .is_paced = reader.flag("paced"),
                .cordon_only = reader.flag("cordonOnly"),

                .harmless = reader.flag("harmless"),
                .listed = reader.flag("listed"),
                .lasts_while_listed = reader.flag("lastsWhileListed"),
                .boot_id = reader.text("bootID"),
                .hook = {.group = reader.text("hookGroup"),
                         .name = reader.text("hookName"),
                         .token = reader.text("hookToken"),
                         .timeout = reader.seconds("hookTimeout"),
                         .limit = reader.seconds("hookLimit"),
                         .heartbeat = reader.time("hookHeartbeat"),
                         .ends = reader.time("hookEnds"),
                         .outcome = reader.text("hookOutcome")},
                .action = action.value_or(Action::None),
                .hold = hold ? std::optional(Hold{*hold, reader.lenient()["holdMessage"].text(),
                                                  decode_settling_drain(reader.lenient()["holdFor"])})
                             : std::nullopt,
                .paused_at = reader.time("pausedAt"),
                .webhook_sent = reader.time("webhookSent"),
                .webhook_by = reader.lenient()["webhookBy"].text(),
                .done = reader.time("done"),
                .done_reason = reader.text("doneReason"),
                .stored = stored};
  if (DrainHistory history = decode_history(reader.lenient()["account"]); history.began()) {
    notice.history = std::move(history);
  }
  take_from_shared_fields(notice);
  return reader.result(std::move(notice));
}

std::expected<Episode, Unreadable> decode_episode(const std::string& stored) {
  Reader reader(std::string(episode_key), stored);
  const auto started = reader.time("started");
  if (!started) {
    reader.complain("it has no \"started\"");
  }
  const std::string step = reader.text("step");
  if (!step.empty() && !parse_step_kind(step)) {
    reader.blame_later_release("it has an unknown \"step\"");
  }
  return reader.result(Episode{.policy = reader.text("policy"),
                               .condition = reader.text("condition"),
                               .started = started.value_or(Time{}),
                               .seen = reader.time("seen"),
                               .machine = reader.text("machine"),
                               .healthy_since = reader.time("healthySince"),
                               .is_short_circuited = reader.flag("braked"),
                               .grace_from = reader.time("graceFrom"),
                               .is_withdrawn = reader.flag("withdrawn"),
                               .steps_used = static_cast<std::size_t>(reader.count("stepsUsed").value_or(0)),
                               .step = parse_step_kind(step),
                               .action = reader.text("action"),
                               .step_began = reader.time("stepBegan"),
                               .step_taken = reader.flag("stepTaken"),
                               .step_taken_at = reader.time("stepTakenAt"),
                               .step_until = reader.time("stepUntil"),
                               .boot_id = reader.text("bootID"),
                               .controller = decode_evacuator(reader.lenient()["controller"]),
                               .stored = stored});
}

// Whoever can write a Node can give it thousands. Those that are not read stay on it as they are.
void keep_within_limit(Node& node) {
  std::vector<Notice>& notices = node.notices;
  const std::size_t count = notices.size() + node.unreadable_notices.size();
  if (notices.size() <= max_notices_per_node && node.unreadable_notices.size() <= max_notices_per_node) {
    return;
  }
  std::ranges::sort(notices, std::greater(), [](const Notice& each) {
    return std::tuple(each.is_active(), each.kind == NoticeKind::SpotInterruption, each.seen,
                      std::string_view(each.name));
  });
  notices.resize(std::min(notices.size(), max_notices_per_node));
  notices.shrink_to_fit();
  node.unreadable_notices.resize(std::min(node.unreadable_notices.size(), max_listed));
  node.unreadable_notices.push_back(
      {.name = "*",
       .why = fmt::format("the Node has {} notices, and the limit is {}. Only the most pressing are read", count,
                          max_notices_per_node)});
  node.unreadable_notices.shrink_to_fit();
}

template <class T>
void keep(std::expected<T, Unreadable> decoded, Boxed<T>& value, std::optional<Unreadable>& unreadable) {
  if (decoded) {
    value = std::move(*decoded);
  } else {
    unreadable = std::move(decoded.error());
  }
}

}  // namespace

void decode_annotations(JsonView annotations, Node& node) {
  std::size_t bytes = 0;
  for (const std::string_view key : annotations.keys()) {
    bytes += key.size() + annotations[key].text_size();
    if (key.starts_with(notice_prefix)) {
      if (auto notice = decode_notice(std::string(key.substr(notice_prefix.size())), annotations[key].text())) {
        node.notices.push_back(std::move(*notice));
      } else {
        node.unreadable_notices.push_back(std::move(notice.error()));
      }
    } else if (key.starts_with(visit_prefix)) {
      node.visits.push_back(decode_visit(std::string(key.substr(visit_prefix.size())), annotations[key].text()));
    } else if (key == record_key) {
      keep(decode_record(annotations[key].text()), node.record, node.unreadable_record);
    } else if (key == episode_key) {
      keep(decode_episode(annotations[key].text()), node.episode, node.unreadable_episode);
    }
  }
  node.has_full_annotations = bytes + room_for_a_notice > max_annotation_bytes;
  keep_within_limit(node);
  std::ranges::sort(node.visits, {}, &Visit::uid);
}

std::string encode_notice(const Notice& notice) {
  Writer writer(notice.stored);
  writer.version();
  writer.text("kind", name_of(notice.kind));
  writer.text("source", notice.source);
  writer.text("id", notice.id);
  writer.text("code", notice.provider.empty() || !concerns_own_step(notice.kind) ? notice.code : notice.provider);
  writer.text("provider", notice.provider);
  writer.text("instance", notice.instance);
  writer.text("group", notice.group);
  writer.text("description", notice.description);
  writer.time("seen", notice.seen);
  writer.time("issued", notice.issued);
  writer.time("start", notice.start ? notice.start : notice.drain_began);
  writer.time("deadline", notice.deadline);
  writer.time("soonest", notice.soonest);
  writer.seconds("shutdownTime", notice.shutdown_time);
  writer.seconds("drainTimeout", notice.timeout);
  writer.time("drainBegan", notice.drain_began);
  writer.time("windowEnd", notice.window_end ? notice.window_end : notice.over_by());
  writer.time("machineGone", notice.machine_gone);
  writer.time("expiry", notice.expiry);
  writer.seconds("podGrace", notice.pod_grace);
  writer.seconds("skipWaitForDelete", notice.skip_wait);
  writer.flag("replaceFirst", notice.replace_first);
  writer.flag("makeRoom", notice.make_room);
  writer.flag("disableEviction", notice.skips_eviction);
  writer.text("settleTimeout", notice.settle_timeout ? format_duration(*notice.settle_timeout) : "");
  write_consent(writer, notice.consent);
  writer.flag("rebootOnly", notice.only_reboots);
  writer.flag("ignorePause", notice.ignores_pause);
  writer.flag("paced", notice.is_paced);
  writer.flag("cordonOnly", notice.cordon_only);

  writer.flag("harmless", notice.harmless);
  writer.flag("listed", notice.listed);
  writer.flag("lastsWhileListed", notice.lasts_while_listed);
  writer.text("bootID", notice.boot_id);
  writer.text("hookGroup", notice.hook.group);
  writer.text("hookName", notice.hook.name);
  writer.text("hookToken", notice.hook.token);
  writer.seconds("hookTimeout", notice.hook.timeout);
  writer.seconds("hookLimit", notice.hook.limit);
  writer.time("hookHeartbeat", notice.hook.heartbeat);
  writer.time("hookEnds", notice.hook.ends);
  writer.text("hookOutcome", notice.hook.outcome);
  writer.text("action", name_of(notice.action));
  writer.text("hold", notice.hold ? name_of(notice.hold->reason) : "");
  writer.text("holdMessage", notice.hold ? notice.hold->message : "");
  writer.nested("holdFor",
                notice.hold && notice.hold->settling_drain ? encode_settling_drain(*notice.hold->settling_drain) : "");
  writer.time("pausedAt", notice.paused_at);
  writer.time("webhookSent", notice.webhook_sent);
  writer.text("webhookBy", notice.webhook_by);
  writer.time("done", notice.done);
  writer.text("doneReason", notice.done_reason);
  writer.nested("account", notice.history ? encode_history(writer.inner("account"), *notice.history) : "");
  return writer.finish();
}

std::string encode_episode(const Episode& episode) {
  Writer writer(episode.stored);
  writer.version();
  writer.text("policy", episode.policy);
  writer.text("condition", episode.condition);
  writer.time("started", episode.started);
  writer.time("seen", episode.seen);
  writer.text("machine", episode.machine);
  writer.time("healthySince", episode.healthy_since);
  writer.flag("braked", episode.is_short_circuited);
  writer.time("graceFrom", episode.grace_from);
  writer.flag("withdrawn", episode.is_withdrawn);
  writer.count("stepsUsed", episode.steps_used);
  writer.text("step", episode.step ? name_of(*episode.step) : "");
  writer.text("action", episode.action);
  writer.time("stepBegan", episode.step_began);
  writer.flag("stepTaken", episode.step_taken);
  writer.time("stepTakenAt", episode.step_taken_at);
  writer.time("stepUntil", episode.step_until);
  writer.text("bootID", episode.boot_id);
  writer.nested("controller",
                episode.controller ? write_evacuator(writer.inner("controller"), *episode.controller).finish() : "");
  return writer.finish();
}

}  // namespace lifeboat::store

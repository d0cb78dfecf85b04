#include "store/annotations.hpp"

#include <expected>
#include <utility>

#include "core/base/text.hpp"
#include "store/stored_fields.hpp"

namespace lifeboat::store {
namespace {

using stored_fields::Reader;
using stored_fields::Writer;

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
  return reader.result(Notice{.name = name,
                              .kind = kind.value_or(NoticeKind::Manual),
                              .source = reader.text("source"),
                              .id = reader.text("id"),
                              .code = reader.text("code"),
                              .description = reader.text("description"),
                              .seen = seen.value_or(Time{}),
                              .issued = reader.time("issued"),
                              .start = reader.time("start"),
                              .deadline = reader.time("deadline"),
                              .timeout = reader.seconds("drainTimeout"),
                              .window_end = reader.time("windowEnd"),
                              .expiry = reader.time("expiry"),
                              .pod_grace = reader.seconds("podGrace"),
                              .replace_first = reader.flag("replaceFirst"),
                              .harmless = reader.flag("harmless"),
                              .listed = reader.flag("listed"),
                              .boot_id = reader.text("bootID"),
                              .hook = {.group = reader.text("hookGroup"),
                                       .name = reader.text("hookName"),
                                       .token = reader.text("hookToken"),
                                       .timeout = reader.seconds("hookTimeout"),
                                       .limit = reader.seconds("hookLimit"),
                                       .heartbeat = reader.time("hookHeartbeat"),
                                       .outcome = reader.text("hookOutcome")},
                              .action = action.value_or(Action::None),
                              .webhook_sent = reader.time("webhookSent"),
                              .done = reader.time("done"),
                              .done_reason = reader.text("doneReason"),
                              .stored = stored});
}

std::expected<Record, Unreadable> decode_record(const std::string& stored) {
  Reader reader(std::string(record_key), stored);
  Record record{.notices = reader.list("notices").texts(),
                .cordoned = reader.flag("cordoned"),
                .excluded_from_load_balancers = reader.flag("excludedFromLoadBalancers"),
                .labelled_for_reboot = reader.flag("labelledForReboot"),
                .machine_off = reader.flag("machineOff"),
                .progress = {.started = reader.time("drainStarted"),
                             .pods_gone = reader.time("podsGone"),
                             .finished = reader.time("drainFinished"),
                             .deadline_missed = reader.flag("deadlineMissed")},
                .stored = stored};
  for (const JsonView taint : reader.list("taints").items()) {
    record.taints.push_back({.key = taint["key"].text(), .effect = taint["effect"].text()});
  }
  return reader.result(std::move(record));
}

std::expected<Episode, Unreadable> decode_episode(const std::string& stored) {
  Reader reader(std::string(episode_key), stored);
  const auto started = reader.time("started");
  if (!started) {
    reader.complain("it has no \"started\"");
  }
  const std::string step = reader.text("step");
  if (!step.empty() && !parse_repair_step(step)) {
    reader.blame_later_release("it has an unknown \"step\"");
  }
  return reader.result(Episode{.policy = reader.text("policy"),
                               .condition = reader.text("condition"),
                               .started = started.value_or(Time{}),
                               .healthy_since = reader.time("healthySince"),
                               .steps_used = static_cast<std::size_t>(reader.count("stepsUsed").value_or(0)),
                               .step = parse_repair_step(step),
                               .step_began = reader.time("stepBegan"),
                               .step_taken = reader.flag("stepTaken"),
                               .boot_id = reader.text("bootID"),
                               .stored = stored});
}

template <class T>
void keep(std::expected<T, Unreadable> decoded, std::optional<T>& value, std::optional<Unreadable>& unreadable) {
  if (decoded) {
    value = std::move(*decoded);
  } else {
    unreadable = std::move(decoded.error());
  }
}

}  // namespace

void decode_annotations(JsonView annotations, Node& node) {
  for (const std::string_view key : annotations.keys()) {
    if (key.starts_with(notice_prefix)) {
      if (auto notice = decode_notice(std::string(key.substr(notice_prefix.size())), annotations[key].text())) {
        node.notices.push_back(std::move(*notice));
      } else {
        node.unreadable_notices.push_back(std::move(notice.error()));
      }
    } else if (key == record_key) {
      keep(decode_record(annotations[key].text()), node.record, node.unreadable_record);
    } else if (key == episode_key) {
      keep(decode_episode(annotations[key].text()), node.episode, node.unreadable_episode);
    }
  }
}

std::string encode_notice(const Notice& notice) {
  Writer writer(notice.stored);
  writer.text("kind", name_of(notice.kind));
  writer.text("source", notice.source);
  writer.text("id", notice.id);
  writer.text("code", notice.code);
  writer.text("description", notice.description);
  writer.time("seen", notice.seen);
  writer.time("issued", notice.issued);
  writer.time("start", notice.start);
  writer.time("deadline", notice.deadline);
  writer.seconds("drainTimeout", notice.timeout);
  writer.time("windowEnd", notice.window_end);
  writer.time("expiry", notice.expiry);
  writer.seconds("podGrace", notice.pod_grace);
  writer.flag("replaceFirst", notice.replace_first);
  writer.flag("harmless", notice.harmless);
  writer.flag("listed", notice.listed);
  writer.text("bootID", notice.boot_id);
  writer.text("hookGroup", notice.hook.group);
  writer.text("hookName", notice.hook.name);
  writer.text("hookToken", notice.hook.token);
  writer.seconds("hookTimeout", notice.hook.timeout);
  writer.seconds("hookLimit", notice.hook.limit);
  writer.time("hookHeartbeat", notice.hook.heartbeat);
  writer.text("hookOutcome", notice.hook.outcome);
  writer.text("action", name_of(notice.action));
  writer.time("webhookSent", notice.webhook_sent);
  writer.time("done", notice.done);
  writer.text("doneReason", notice.done_reason);
  return writer.finish();
}

std::string encode_record(const Record& record) {
  json::array taints;
  for (const Taint& taint : record.taints) {
    taints.push_back(json::object{{"key", taint.key}, {"effect", taint.effect}});
  }
  Writer writer(record.stored);
  writer.list("notices", json::array(record.notices.begin(), record.notices.end()));
  writer.flag("cordoned", record.cordoned);
  writer.flag("excludedFromLoadBalancers", record.excluded_from_load_balancers);
  writer.flag("labelledForReboot", record.labelled_for_reboot);
  writer.list("taints", taints);
  writer.flag("machineOff", record.machine_off);
  writer.time("drainStarted", record.progress.started);
  writer.time("podsGone", record.progress.pods_gone);
  writer.time("drainFinished", record.progress.finished);
  writer.flag("deadlineMissed", record.progress.deadline_missed);
  return writer.finish();
}

std::string encode_episode(const Episode& episode) {
  Writer writer(episode.stored);
  writer.text("policy", episode.policy);
  writer.text("condition", episode.condition);
  writer.time("started", episode.started);
  writer.time("healthySince", episode.healthy_since);
  writer.count("stepsUsed", episode.steps_used);
  writer.text("step", episode.step ? name_of(*episode.step) : "");
  writer.time("stepBegan", episode.step_began);
  writer.flag("stepTaken", episode.step_taken);
  writer.text("bootID", episode.boot_id);
  return writer.finish();
}

}  // namespace lifeboat::store

#include "kube/annotations.hpp"

#include <expected>
#include <utility>

#include "core/text.hpp"

namespace lifeboat::kube {
namespace {

constexpr std::int64_t format_version = 1;

// Reads fields strictly: a deadline that is there but unreadable must not pass for no deadline.
class Reader {
 public:
  Reader(std::string name, const std::string& text) : problem_{.name = std::move(name)} {
    auto parsed = parse_json(text);
    if (!parsed) {
      complain("it is " + parsed.error().message);
      return;
    }
    document_ = std::move(*parsed);
    const auto version = JsonView(document_)["v"].integer();
    if (version > format_version) {
      blame_later_release(fmt::format("it has version {}", version.value_or(0)));
    } else if (version != format_version) {
      complain("it has no valid \"v\"");
    }
  }

  std::string text(std::string_view key) { return field(key, &JsonView::is_text, "text").text(); }
  bool flag(std::string_view key) { return field(key, &JsonView::is_boolean, "true or false").is_true(); }
  JsonView list(std::string_view key) { return field(key, &JsonView::is_array, "a list"); }
  std::optional<std::int64_t> count(std::string_view key) {
    const JsonView value = JsonView(document_)[key];
    if (value.exists() && (value.integer() < 0 || value.integer() > longest_duration.count())) {
      complain(fmt::format("\"{}\" is not a whole number in range", key));
    }
    return value.integer();
  }
  std::optional<Seconds> seconds(std::string_view key) {
    const auto number = count(key);
    return number ? std::optional(Seconds{*number}) : std::nullopt;
  }
  std::optional<Time> time(std::string_view key) {
    const JsonView value = JsonView(document_)[key];
    if (value.exists() && !value.time()) {
      complain(fmt::format("\"{}\" is not an RFC 3339 time", key));
    }
    return value.time();
  }

  void complain(std::string why) {
    if (problem_.why.empty()) {
      problem_.why = std::move(why);
    }
  }
  void blame_later_release(const std::string& why) {
    problem_.from_later_release = problem_.from_later_release || problem_.why.empty();
    complain(why + ", which takes a later release of Lifeboat");
  }

  template <class T>
  [[nodiscard]] std::expected<T, Unreadable> result(T value) const {
    return problem_.why.empty() ? std::expected<T, Unreadable>(std::move(value)) : std::unexpected(problem_);
  }

 private:
  JsonView field(std::string_view key, bool (JsonView::*has_type)() const, std::string_view type) {
    const JsonView value = JsonView(document_)[key];
    if (value.exists() && !(value.*has_type)()) {
      complain(fmt::format("\"{}\" is not {}", key, type));
    }
    return value;
  }

  json::value document_;
  Unreadable problem_;
};

// Writes fields over the document as it was stored, which keeps those that it does not know. Empty ones are left out.
class Writer {
 public:
  explicit Writer(const std::string& stored) : fields_(split_json_object(stored)) { put("v", true, format_version); }

  void text(std::string_view key, std::string_view value) { put(key, !value.empty(), json::string(value)); }
  void flag(std::string_view key, bool value) { put(key, value, true); }
  void time(std::string_view key, std::optional<Time> value) { text(key, value ? format_time(*value) : ""); }
  void seconds(std::string_view key, std::optional<Seconds> value) {
    put(key, value.has_value(), value.value_or(0s).count());
  }
  void count(std::string_view key, std::size_t value) { put(key, value > 0, value); }
  void list(std::string_view key, const json::array& value) { put(key, !value.empty(), value); }
  [[nodiscard]] std::string finish() const {
    std::string text;
    for (const auto& [key, value] : fields_) {
      text += fmt::format("{}{}:{}", text.empty() ? "{" : ",", to_json(json::string(key)), value);
    }
    return text + "}";
  }

 private:
  // Where a key stands twice, both are set.
  void put(std::string_view key, bool present, const json::value& value) {
    const auto has_key = [key](const auto& field) { return field.first == key; };
    if (!present) {
      std::erase_if(fields_, has_key);
      return;
    }
    if (std::ranges::none_of(fields_, has_key)) {
      fields_.emplace_back(key, "");
    }
    for (auto& field : fields_) {
      if (has_key(field)) {
        field.second = to_json(value);
      }
    }
  }

  std::vector<std::pair<std::string, std::string>> fields_;
};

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

}  // namespace lifeboat::kube

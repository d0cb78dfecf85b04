#include "sources/queue/hook_store.hpp"

#include <utility>

#include "clouds/aws/ec2.hpp"
#include "kube/requests.hpp"
#include "runtime/backoff.hpp"

namespace lifeboat::queue {
namespace {

constexpr std::int64_t format_version = 1;
constexpr std::size_t max_unsaved = 10'000;
constexpr kube::Priority priority{.purpose = kube::Purpose::Status};

std::string encode_entry(const Event& event) {
  const Hook& hook = event.notice.hook;
  return to_json(json::object{{"v", format_version},
                              {"instance", event.instance},
                              {"transition", event.is_launch ? "launch" : "terminate"},
                              {"warm", event.is_warm},
                              {"issued", format_time(event.notice.issued.value_or(event.notice.seen))},
                              {"hookGroup", hook.group},
                              {"hookName", hook.name},
                              {"hookToken", hook.token}});
}

std::optional<Event> decode_entry(const std::string& text) {
  const json::value document = parse_json(text).value_or(nullptr);
  const JsonView entry(document);
  const std::string instance = entry["instance"].text();
  const std::string transition = entry["transition"].text();
  const auto issued = entry["issued"].time();
  Hook hook{.group = entry["hookGroup"].text(), .name = entry["hookName"].text(), .token = entry["hookToken"].text()};
  if (entry["v"].integer() != format_version || !aws::is_instance_id(instance) || !issued || !is_valid(hook) ||
      (transition != "launch" && transition != "terminate")) {
    return std::nullopt;
  }
  return Event{.instance = instance,
               .notice = hook_notice(instance, std::move(hook), *issued),
               .is_launch = transition == "launch",
               .is_warm = entry["warm"].is_true()};
}

}  // namespace

HookStore::HookStore(kube::Client& client, const Log& log, const std::string& namespace_name, std::string name,
                     Outputs outputs)
    : client_(client),
      log_(log.with("config_map", namespace_name + "/" + name)),
      collection_(kube::path_of("v1", namespace_name, "configmaps")),
      name_(std::move(name)),
      outputs_(std::move(outputs)),
      failures_(client.loop(), log_, "keep the list of open hooks"),
      changed_(client.loop()),
      tasks_(client.loop()) {
  tasks_.spawn(run());
}

std::string HookStore::key_of(const Event& event) {
  return fmt::format("{}.{}", event.instance, notice_name(event.notice.kind, event.notice.hook.name, event.notice.id));
}

void HookStore::add(const Event& event) {
  unsaved_.erase(key_of(event));
  if (!has(event) && unsaved_.size() < max_unsaved) {
    unsaved_[key_of(event)] = event;
    changed_.notify();
  }
}

void HookStore::remove(const Event& event) {
  // Even what is not known to be stored: a write that seemed to fail may have arrived.
  if (unsaved_.size() < max_unsaved || has(event)) {
    unsaved_[key_of(event)].reset();
    changed_.notify();
  } else {
    unsaved_.erase(key_of(event));
  }
  stored_.erase(key_of(event));
}

Task<> HookStore::run() {
  Loop& loop = client_.loop();
  Backoff pauses(250ms, 10s);
  for (bool loaded = false;;) {
    while (loaded && unsaved_.empty()) {
      co_await changed_.wait();
    }
    const auto done = co_await (loaded ? flush() : load());
    unavailable_ = !failures_.note(done);
    if (done) {
      loaded = true;
      pauses.reset();
      continue;
    }
    for (const auto& [key, event] : unsaved_) {
      outputs_.on_settled(event ? event->instance : "");
    }
    co_await loop.sleep(pauses.next(loop));
  }
}

Task<kube::ApiResult<>> HookStore::load() {
  const auto reply = co_await client_.call({.path = collection_ + "/" + name_, .priority = priority});
  if (!reply) {
    co_return kube::ignore_not_found(reply);
  }
  const JsonView entries = JsonView(*reply)["data"];
  for (const std::string_view key : entries.keys()) {
    const auto event = decode_entry(entries[key].text());
    if (!event || key_of(*event) != key) {
      log_.warn("Leaving alone an open hook that is malformed, or from a later release", {{"key", std::string(key)}});
    } else if (!unsaved_.contains(std::string(key))) {
      stored_.emplace(key);
      outputs_.on_found(*event);
    }
  }
  co_return {};
}

Task<kube::ApiResult<>> HookStore::flush() {
  json::object changes;
  json::object additions;
  for (const auto& [key, event] : unsaved_) {
    changes[key] = event ? additions[key] = encode_entry(*event) : json::value();
  }
  auto reply =
      co_await client_.call(kube::merge_patch(collection_ + "/" + name_, nested({"data"}, changes), priority.purpose));
  if (!reply && reply.error().code == 404) {
    const json::object fresh{{"metadata", json::object{{"name", name_}}}, {"data", additions}};
    reply =
        co_await client_.call({.method = "POST", .path = collection_, .body = to_json(fresh), .priority = priority});
  }
  CO_RETURN_IF_ERROR(reply);
  for (const auto& change : changes) {
    const auto entry = unsaved_.find(change.key());
    if (entry == unsaved_.end() || entry->second.has_value() == change.value().is_null()) {
      continue;  // It has changed again meanwhile.
    }
    if (entry->second) {
      stored_.insert(entry->first);
      outputs_.on_settled(entry->second->instance);
    }
    unsaved_.erase(entry);
  }
  co_return {};
}

}  // namespace lifeboat::queue

#include "sources/queue/hook_store.hpp"

#include <utility>

#include "clouds/aws/ec2.hpp"
#include "kube/requests.hpp"
#include "runtime/backoff.hpp"
#include "store/field_codec.hpp"

namespace lifeboat::queue {
namespace {

constexpr std::size_t max_unsaved = 10'000;
constexpr kube::Priority priority{.purpose = kube::Purpose::Status};

// One open hook, as the ConfigMap stores it.
struct StoredHook {
  std::string instance;
  std::string transition;
  bool is_warm = false;
  Time issued;
  Hook hook;
  std::string stored;
};

void fields(store::FieldCodec& field, StoredHook& entry) {
  field("instance", entry.instance);
  field("transition", entry.transition);
  field("warm", entry.is_warm, {.lenient = true, .always = true});
  field("issued", entry.issued, {.required = true});
  field("hookGroup", entry.hook.group);
  field("hookName", entry.hook.name);
  field("hookToken", entry.hook.token, {.always = true});
}

std::string encode_entry(const Event& event) {
  return store::FieldCodec::encode(StoredHook{event.instance, event.is_launch ? "launch" : "terminate", event.is_warm,
                                              event.notice.issued.value_or(event.notice.seen), event.notice.hook});
}

std::optional<Event> decode_entry(const std::string& text) {
  const auto [instance, transition, is_warm, issued, hook, stored] =
      store::FieldCodec::decode("", text, StoredHook{}).value_or(StoredHook{});
  if (!aws::is_instance_id(instance) || !is_valid(hook) || (transition != "launch" && transition != "terminate")) {
    return std::nullopt;
  }
  return Event{instance, hook_notice(instance, hook, issued), transition == "launch", is_warm};
}

}  // namespace

HookStore::HookStore(kube::Client& client, const Log& log, const std::string& namespace_name, std::string name,
                     Outputs outputs)
    : client_(client),
      log_(log.with("config_map", namespace_name + "/" + name)),
      collection_(kube::path_of("v1", namespace_name, "configmaps")),
      name_(std::move(name)),
      outputs_(std::move(outputs)) {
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
      outputs_.on_stored(event ? event->instance : "");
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
      outputs_.on_stored(entry->second->instance);
    }
    unsaved_.erase(entry);
  }
  co_return {};
}

}  // namespace lifeboat::queue

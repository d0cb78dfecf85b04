#include "kube/events.hpp"

#include <algorithm>
#include <boost/json/value_from.hpp>

#include "core/base/text.hpp"
#include "kube/requests.hpp"

namespace lifeboat::kube {
namespace {

constexpr std::size_t max_queued = 4096;
constexpr int max_attempts = 20;

// Short enough to leave room for a suffix, and still a valid name.
std::string name_prefix(const std::string& object_name) {
  const std::string prefix = object_name.substr(0, 200);
  return prefix.substr(0, prefix.find_last_not_of("-.") + 1);
}

}  // namespace

EventRecorder::EventRecorder(Client& client, const Log& log, EventSource source, bool enabled)
    : client_(client), failures_(client.loop(), log, "post Events"), source_(std::move(source)), enabled_(enabled) {}

void EventRecorder::record(const ObjectReference& object, const KubeEvent& kube_event, Annotations annotations) {
  if (!enabled_ || kube_event.reason.empty()) {
    return;
  }
  if (queue_.size() >= max_queued) {
    failures_.report("too many are waiting, so new ones are dropped");
    return;
  }
  // A storm moves ten workloads for each node, and their Events must leave room for the nodes'.
  if (queue_.size() >= max_queued / 2 && !kube_event.warning && !object.namespace_name.empty()) {
    return;
  }
  const Time now = client_.now();
  const auto nanoseconds = static_cast<std::uint64_t>(now.time_since_epoch().count()) * 1'000'000;
  last_serial_ = std::max(last_serial_ + 1, nanoseconds);
  const std::string space = object.namespace_name.empty() ? "default" : object.namespace_name;
  annotations.insert(source_.annotations.begin(), source_.annotations.end());

  json::object metadata{{"name", fmt::format("{}.{:x}", name_prefix(object.name), last_serial_)}, {"namespace", space}};
  metadata["annotations"] = json::value_from(annotations);
  json::object event{{"metadata", metadata},
                     {"involvedObject", json::object{{"apiVersion", object.api_version},
                                                     {"kind", object.kind},
                                                     {"namespace", object.namespace_name},
                                                     {"name", object.name},
                                                     {"uid", object.uid}}},
                     {"type", kube_event.warning ? "Warning" : "Normal"},
                     {"reason", kube_event.reason},
                     {"message", excerpt(kube_event.message, 1024)},
                     {"source", json::object{{"component", source_.component}, {"host", source_.host}}},
                     {"firstTimestamp", format_whole_seconds(now)},
                     {"lastTimestamp", format_whole_seconds(now)},
                     {"count", 1}};
  queue_.push_back(std::move(event));
  if (tasks_.size() == 0) {
    tasks_.spawn(post_queued());
  }
}

Task<> EventRecorder::flush(Duration longest) {
  Loop& loop = client_.loop();
  constexpr Duration time_for_an_event = 2s;
  const Instant began = loop.now();
  for (Instant limit = began + time_for_an_event; !queue_.empty() && loop.now() < limit;) {
    const std::size_t before = queue_.size();
    co_await loop.sleep(10ms);
    // A command that has worked on a thousand nodes has more Events than that time is enough for.
    limit = queue_.size() < before ? std::min(loop.now() + time_for_an_event, began + longest) : limit;
  }
}

Task<> EventRecorder::await_late_annotations() {
  Loop& loop = client_.loop();
  late_annotations_due_ = late_annotations_due_.value_or(loop.now() + 3s);
  while (source_.late_annotations != nullptr && !source_.late_annotations->contains(source_.last_late_annotation) &&
         loop.now() < *late_annotations_due_) {
    co_await loop.sleep(50ms);
  }
}

Call EventRecorder::creation_of(json::object event) const {
  json::object& metadata = event["metadata"].as_object();
  if (source_.late_annotations != nullptr) {
    for (const auto& [key, value] : *source_.late_annotations) {
      metadata["annotations"].as_object().emplace(key, value);
    }
  }
  return idempotent_post(path_of("v1", metadata["namespace"].as_string(), "events"), event, Purpose::Event);
}

Task<> EventRecorder::post_queued() {
  Loop& loop = client_.loop();
  co_await await_late_annotations();
  for (; !queue_.empty(); queue_.pop_front()) {
    Backoff pauses(500ms, 8s);
    for (int attempt = 0; attempt < max_attempts; ++attempt) {
      const auto posted = co_await client_.call(creation_of(queue_.front()));
      if (posted || posted.error().code == 409) {  // An earlier attempt did arrive.
        failures_.resolve();
        break;
      }
      failures_.report(posted.error().text());
      if (posted.error().is_refusal() || posted.error().code == 404) {
        break;
      }
      co_await loop.sleep(pauses.next(loop));
    }
  }
}

}  // namespace lifeboat::kube

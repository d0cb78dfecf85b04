#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>

#include "core/base/kube_event.hpp"
#include "kube/client.hpp"
#include "runtime/log.hpp"
#include "runtime/task_group.hpp"

// Events are for people, and must never hold up the work that they tell of.
namespace lifeboat::kube {

using Annotations = std::map<std::string, std::string, std::less<>>;

struct ObjectReference {
  std::string api_version = "v1";
  std::string kind;
  std::string namespace_name;
  std::string name;
  std::string uid;
};

// Who Events are from, and what each is annotated with.
struct EventSource {
  std::string component;
  std::string host;
  Annotations annotations;
  const Annotations* late_annotations = nullptr;  // More, which may be learnt only after the start.
  std::string_view last_late_annotation;          // The first Event waits a moment for this one.
};

// Posts Events in the background, after everything more urgent. They are a courtesy: too many are dropped.
class EventRecorder : NonCopyable {
 public:
  EventRecorder(Client& client, const Log& log, EventSource source, bool enabled);

  void record(const ObjectReference& object, const KubeEvent& kube_event, Annotations annotations = {});
  [[nodiscard]] bool is_enabled() const { return enabled_; }
  // For a process that is about to exit. It waits for as long as Events are being accepted, up to `longest`.
  Task<> flush(Duration longest = 2s);

 private:
  Task<> post_queued();
  Task<> await_late_annotations();
  [[nodiscard]] Call creation_of(json::object event) const;

  Client& client_;
  FailureLog failures_;
  EventSource source_;
  bool enabled_;
  std::deque<json::object> queue_;
  std::optional<Instant> late_annotations_due_;
  std::uint64_t last_serial_ = 0;
  TaskGroup tasks_{client_.loop()};
};

}  // namespace lifeboat::kube

#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "core/model/drain_result.hpp"
#include "core/report/announcements.hpp"
#include "kube/client.hpp"
#include "runtime/log.hpp"
#include "runtime/task_group.hpp"

namespace lifeboat::kube {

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
  Labels annotations;
  const InstanceFacts* facts = nullptr;
};

// Posts Events in the background, after everything more urgent. They are a courtesy: too many are dropped.
class EventRecorder : Pinned {
 public:
  EventRecorder(Client& client, const Log& log, EventSource source, bool enabled);

  void record(const ObjectReference& object, const Announcement& announcement, Labels annotations = {});
  // For a process that is about to exit. It does not wait long.
  Task<> flush();

 private:
  Task<> post_queued();

  Client& client_;
  FailureLog failures_;
  EventSource source_;
  bool enabled_;
  std::deque<Call> queue_;
  std::uint64_t last_serial_ = 0;
  TaskGroup tasks_;
};

}  // namespace lifeboat::kube

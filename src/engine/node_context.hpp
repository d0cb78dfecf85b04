#pragma once

#include <functional>
#include <string>

#include "core/model/drain_result.hpp"
#include "core/model/policy.hpp"
#include "core/report/announcements.hpp"
#include "engine/shared_caches.hpp"
#include "kube/events.hpp"

namespace lifeboat::engine {

// What all the evacuations of a process share.
struct Services {
  Loop& loop;
  kube::Client& client;
  kube::EventRecorder& events;
  kube::Cache<Node>& nodes;
  SharedCaches& caches;
  const Policy& policy;
  WebhookSender webhook_sender;  // Empty if nobody is to be told.
};

// Logs it, and records it as an Event on the node.
void announce_on_node(const Log& log, kube::EventRecorder& events, const std::string& name, const std::string& uid,
                      const Announcement& announcement);

// What the parts of one node's evacuation share.
class NodeContext : Pinned {
 public:
  NodeContext(const Services& shared, std::string name, Log node_log)
      : services(shared), node_name(std::move(name)), log(std::move(node_log)), woken_(shared.loop) {}

  // Something has changed: plan again.
  void wake();
  [[nodiscard]] bool is_woken() const { return is_woken_; }
  Task<> sleep_until_woken(std::optional<Instant> limit);

  void announce(const Announcement& announcement) const;
  void log_drain_as_nth(const Node& node, const Notice& cause) const;

  Services services;
  std::string node_name;
  Log log;

 private:
  bool is_woken_ = false;
  Signal woken_;
};

}  // namespace lifeboat::engine

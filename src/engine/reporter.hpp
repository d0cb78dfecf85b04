#pragma once

#include <string>
#include <string_view>

#include "core/model/node.hpp"
#include "core/model/pod.hpp"
#include "core/pods/workload.hpp"
#include "kube/events.hpp"

// How a process tells of what it does: a log line, an Event and a count. Where Lifeboat stands in for another tool,
// that tool's users have alerts on its words, so a subclass says those too, and nothing else needs to know.
namespace lifeboat::engine {

class Reporter : NonCopyable {
 public:
  Reporter(kube::Client& client, const Log& log, kube::EventSource source, bool posts_events)
      : metrics_(client.metrics()), events_(client, log, std::move(source), posts_events) {}
  virtual ~Reporter() = default;

  // `log` has the node's name among its fields.
  virtual void emit_event(const Log& log, const Node& node, const KubeEvent& kube_event);
  // An Event on some other object, which the caller has logged.
  void record(const kube::ObjectReference& object, const KubeEvent& kube_event, kube::Annotations annotations = {});
  [[nodiscard]] bool posts_events() const { return events_.is_enabled(); }
  // For a process that is about to exit. It waits for as long as Events are being accepted, up to `longest`.
  Task<> flush(Duration longest = 2s) { return events_.flush(longest); }

  // `source` is "metadata" or "queue", and `item` what could not be read there.
  virtual void source_failed(std::string_view source, std::string_view item);

  // Lifeboat's own log has these already, in its own words.
  virtual void drain_began(const Log& /*log*/, const Node& /*node*/, const Notice& /*cause*/) {}
  virtual void pod_evicted(const Pod& /*pod*/) {}
  virtual void cordon_failed(const Log& /*log*/, const Node& /*wanted*/, const std::string& /*error*/) {}
  virtual void heartbeat_failed(const Log& /*log*/, const std::string& /*instance*/) {}

 protected:
  [[nodiscard]] Metrics& metrics() const { return metrics_; }

 private:
  Metrics& metrics_;
  kube::EventRecorder events_;
};

kube::ObjectReference reference_to(const Pod& pod);
// `view` may be null.
kube::ObjectReference reference_to(const WorkloadId& id, const WorkloadView* view);

}  // namespace lifeboat::engine

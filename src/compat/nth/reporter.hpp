#pragma once

#include <string>

#include "clouds/aws/client.hpp"
#include "engine/fleet.hpp"
#include "engine/reporter.hpp"

namespace lifeboat::nth {

// Adds the Events, metrics and log lines that NTH's users have alerts on, to Lifeboat's own.
class Reporter final : public engine::Reporter {
 public:
  Reporter(kube::Client& client, const Log& log, kube::EventSource source, bool posts_events, int log_format)
      : engine::Reporter(client, log, std::move(source), posts_events), log_format_(log_format) {}

  void emit_event(const Log& log, const Node& node, const KubeEvent& kube_event) override;
  void source_failed(std::string_view source, std::string_view item) override;
  void drain_began(const Log& log, const Node& node, const Notice& cause) override;
  void pod_evicted(const Pod& pod) override;
  void cordon_failed(const Log& log, const Node& wanted, const std::string& error) override;
  void heartbeat_failed(const Log& log, const std::string& instance) override;

 private:
  int log_format_;
};

// Keeps NTH's two gauges: the instances with the managed tag, and the nodes among them.
Task<> count_tagged_forever(aws::Client& aws, const engine::Fleet& fleet, std::string tag);

}  // namespace lifeboat::nth

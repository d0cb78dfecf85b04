#pragma once

#include <memory>

#include "app/clouds.hpp"
#include "app/settings.hpp"
#include "app/wiring.hpp"
#include "engine/node/evacuator.hpp"
#include "engine/pods/sweeps.hpp"
#include "sources/metadata/source.hpp"

namespace lifeboat::app {

// `lifeboat agent`: joins one node's metadata service to that node's evacuation. It works for as long as it exists.
class Agent : NonCopyable {
 public:
  Agent(kube::Client& client, std::shared_ptr<net::HttpClient> http, Settings settings, Log log,
        WebhookSender webhook_sender, InstanceFacts& facts);

  [[nodiscard]] Result<> readiness() const;

  // For a node that NTH may have cordoned before its reboot.
  void adopt_nth_marks(Time booted);

 private:
  void on_node_change();
  Task<> start_sweep();
  void read_metadata(const Cloud& cloud);

  Loop& loop_;
  Settings settings_;
  Log log_;
  std::shared_ptr<net::HttpClient> http_;
  kube::Cache<Node> nodes_;
  EngineParts engine_;
  engine::Evacuator evacuator_;
  std::shared_ptr<void> detached_pod_sweep_;
  std::shared_ptr<void> placeholder_sweep_;
  FailureLog node_lookup_failures_{loop_, log_, "find the Node"};
  std::unique_ptr<metadata::Source> source_;
  kube::Cache<Node>::Subscription subscription_;
  InstanceFacts& facts_;
  TaskGroup tasks_{loop_};
};

}  // namespace lifeboat::app

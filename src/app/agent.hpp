#pragma once

#include <memory>
#include <string>

#include "app/settings.hpp"
#include "engine/detached_pods.hpp"
#include "engine/evacuator.hpp"
#include "sources/metadata/source.hpp"

namespace lifeboat::app {

// `lifeboat agent`: joins one node's metadata service to that node's evacuation. It works for as long as it exists.
class Agent : Pinned {
 public:
  Agent(kube::Client& client, std::shared_ptr<net::HttpClient> http, Settings settings, Log log,
        WebhookSender webhook_sender, InstanceFacts& facts);

  [[nodiscard]] Result<> readiness() const;

 private:
  void on_node_change();
  void read_metadata(const std::string& cloud);

  Loop& loop_;
  Metrics& metrics_;
  Settings settings_;
  Log log_;
  std::shared_ptr<net::HttpClient> http_;
  kube::EventRecorder events_;
  kube::Cache<Node> nodes_;
  engine::SharedCaches caches_;
  engine::Evacuator evacuator_;
  std::optional<engine::DetachedPodWatch> detached_pods_;
  FailureLog finding_node_;
  std::unique_ptr<metadata::Source> source_;
  kube::Cache<Node>::Subscription subscription_;
  InstanceFacts& facts_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::app

#pragma once

#include <memory>
#include <optional>

#include "aws/metadata_source.hpp"
#include "cli/settings.hpp"
#include "evacuate/evacuator.hpp"

namespace lifeboat::cli {

// `lifeboat agent`: joins one node's metadata service to that node's evacuation. It works for as long as it exists.
class Agent : Pinned {
 public:
  Agent(kube::Client& client, std::shared_ptr<net::HttpClient> metadata, Settings settings, Log log);

  [[nodiscard]] Result<> readiness() const;

 private:
  void on_node_change();
  void choose_cloud(const Node& node);
  void read_aws_metadata();

  Loop& loop_;
  Metrics& metrics_;
  Settings settings_;
  Log log_;
  std::shared_ptr<net::HttpClient> metadata_;
  kube::EventRecorder events_;
  kube::Cache<Node> nodes_;
  evacuate::SharedCaches caches_;
  evacuate::Evacuator evacuator_;
  Trouble finding_node_;
  Trouble choosing_cloud_;
  std::optional<aws::MetadataSource> source_;
  kube::Cache<Node>::Subscription subscription_;
};

}  // namespace lifeboat::cli

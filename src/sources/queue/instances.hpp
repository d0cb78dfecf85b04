#pragma once

#include <map>
#include <memory>

#include "clouds/aws/client.hpp"
#include "clouds/aws/ec2.hpp"
#include "engine/fleet.hpp"
#include "runtime/index.hpp"
#include "runtime/recent.hpp"
#include "sources/queue/carried_notices.hpp"
#include "sources/queue/settings.hpp"

// The queue speaks of instances, and the cluster of Nodes. A Node names its instance in its providerID, unless the
// cluster has no cloud provider. Then only its name or its address leads there.
namespace lifeboat::queue {

class Instances : NonCopyable {
 public:
  Instances(aws::Client& aws, engine::Fleet& fleet);

  // More than one if the instance has registered under several names. The pointers hold until the loop next runs.
  [[nodiscard]] std::vector<const Node*> nodes_of(const std::string& instance) const;
  // Empty if that is not known.
  [[nodiscard]] std::string instance_of(const Node& node) const;
  // Whether it had a Node that was deleted not long ago.
  [[nodiscard]] bool has_left(const std::string& instance) const { return departed_.contains(instance); }
  // Whether it could be behind a Node that has no providerID, which only look_up() can tell.
  [[nodiscard]] bool may_hide_a_node(const std::string& instance) const;
  // It does not wait long.
  Task<aws::InstanceLookups::Found> look_up(std::string instance);

  // Puts the report on each of the instance's nodes that lacks it. Returns whether all of them have it.
  bool report(const std::string& instance, const Notice& notice, Time now);

  // Until one of its nodes comes, changes or goes, or wake() is called.
  Task<> await_change(std::string instance, std::optional<Instant> limit);
  void wake(const std::string& instance);

 private:
  void on_node_change(const Node& changed);

  Loop& loop_;
  engine::Fleet& fleet_;
  aws::InstanceLookups lookups_;
  Recent departed_;
  // For Nodes with no providerID.
  std::set<std::string> unnamed_;
  std::set<std::string> looked_up_;
  std::map<std::string, std::string> by_address_;
  Index matched_;
  CarriedNotices carried_;
  std::map<std::string, std::shared_ptr<Signal>> changes_;
  Listeners<Node>::Subscription subscription_;
};

// What the parts of queue mode share.
struct Services : engine::Services {
  aws::Client& aws;
  engine::Fleet& fleet;
  Instances& instances;
  const Settings& settings;
  Log log;
};

}  // namespace lifeboat::queue

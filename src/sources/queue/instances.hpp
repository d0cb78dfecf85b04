#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/evacuations.hpp"
#include "runtime/recent.hpp"

namespace lifeboat::queue {

// The cluster's nodes, by the EC2 instance in their providerID.
class Instances : Pinned {
 public:
  Instances(Loop& loop, engine::Evacuations& evacuations);

  // More than one if the instance has registered under several names. The pointers hold until the loop next runs.
  [[nodiscard]] std::vector<const Node*> nodes_of(const std::string& instance) const {
    return evacuations_.nodes_on(instance);
  }
  // Whether it had a Node that was deleted not long ago.
  [[nodiscard]] bool has_left(const std::string& instance) const { return departed_.contains(instance); }

  // Puts the report on each of the instance's nodes that lacks it. Returns whether all of them have it.
  bool report(const std::string& instance, const Notice& notice, Time now);

  // Until one of its nodes comes, changes or goes, or wake() is called.
  Task<> await_change(std::string instance, std::optional<Instant> limit);
  void wake(const std::string& instance);

 private:
  void on_node_change(const Node& changed);

  Loop& loop_;
  engine::Evacuations& evacuations_;
  Recent departed_;
  std::map<std::string, std::shared_ptr<Signal>> changes_;
  Listeners<Node>::Subscription subscription_;
};

}  // namespace lifeboat::queue

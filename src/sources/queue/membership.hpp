#pragma once

#include "runtime/batcher.hpp"
#include "sources/queue/instances.hpp"
#include "sources/queue/messages.hpp"

// EventBridge's rules match the instances of every cluster in an account. That an instance has no Node here is true of
// all the others', and completing one of their hooks ends a machine that has not been drained.
namespace lifeboat::queue {

// Whether it has a tag that a person chose for this cluster.
bool is_tagged_as_ours(const aws::Instance& instance, const Settings& settings);

class Membership : NonCopyable {
 public:
  explicit Membership(const Services& services);

  // Whether something shows the instance of a hook to be this cluster's.
  Task<aws::Answer<bool>> is_ours(Event event);

 private:
  Task<aws::Answer<bool>> has_node_in(std::string group);

  Services services_;
  Recent our_groups_;
  Batcher<std::string, aws::Answer<bool>> groups_;
};

}  // namespace lifeboat::queue

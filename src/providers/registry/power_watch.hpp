#pragma once

#include <map>
#include <string>

#include "providers/registry/owners.hpp"
#include "runtime/work_queue.hpp"

namespace lifeboat::providers {

// Asks after the machines that are being ended or repaired, and tells the evacuation once one is off.
// Its listeners are told of each node whose answer has changed.
class PowerWatch : NonCopyable, public Listeners<Node> {
 public:
  PowerWatch(const Services& services, Owners& owners);

  [[nodiscard]] Power of(const Node& node) const;
  // Something has just been done to the machine.
  void ask_soon(const std::string& node_name);

 private:
  struct Reading {
    std::string node_uid;
    Power power = Power::Unknown;
    Readiness readiness = Readiness::Ready;
    Notice reason;  // The latest.
    Instant next;
    Duration interval = 1s;
  };

  [[nodiscard]] const Notice* reason_to_ask(const Node& node) const;
  Task<WorkQueue::Pass> ask(std::string node_name);

  Services services_;
  Owners& owners_;
  std::map<std::string, Reading> readings_;
  WorkQueue queue_;
  Listeners<Node>::Subscription subscription_;
};

}  // namespace lifeboat::providers

#pragma once

#include <functional>
#include <memory>
#include <string>

#include "engine/effects.hpp"
#include "net/network.hpp"
#include "runtime/recent.hpp"
#include "runtime/task_group.hpp"
#include "sources/azure/events.hpp"

namespace lifeboat::azure {

// Polls Scheduled Events, and tells Azure to go ahead once the node is drained.
class EventSource final : public metadata::Source {
 public:
  // `node` gives the Node as it is stored, or nothing if there is none.
  EventSource(Loop& loop, std::shared_ptr<net::HttpClient> http, const Log& log, const EvacuatorPolicy& policy,
              engine::Effects& effects, std::function<const Node*()> node, Outputs outputs);

 private:
  Task<> poll_forever(Item& item);
  Task<Result<>> poll(Item& item);
  Task<> acknowledge(std::string event_id);
  Task<Result<std::string>> send(net::Request request);

  std::shared_ptr<net::HttpClient> http_;
  const EvacuatorPolicy& policy_;
  engine::Effects& effects_;
  std::function<const Node*()> node_;
  std::string vm_name_;
  Recent acknowledged_{max_events * 4};
  FailureLog acknowledging_;
  TaskGroup acknowledgements_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::azure

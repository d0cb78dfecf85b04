#pragma once

#include <exception>
#include <optional>
#include <string>

#include "engine/services.hpp"

namespace lifeboat::engine {

// What the parts of one node's evacuation share. None of them decides anything: each does its request, notes the
// answer, and wakes the evacuator to plan again.
class NodeContext : NonCopyable {
 public:
  NodeContext(const Services& shared, std::string name, Log node_log)
      : services(shared), node_name(std::move(name)), log(std::move(node_log)), woken_(shared.loop) {}

  // Something has changed: plan again.
  void wake();
  [[nodiscard]] bool is_woken() const { return is_woken_; }
  Task<> sleep_until_woken(std::optional<Instant> limit);

  void emit_event(const KubeEvent& kube_event) const;

  // After an exception the parts may be in any state, so the evacuator makes them anew. Other nodes notice nothing.
  void fail(const std::exception& failure);
  TaskGroup::FailureHandler failure_handler() { return std::bind_front(&NodeContext::fail, this); }

  Services services;
  std::string node_name;
  Log log;
  bool has_failed = false;

 private:
  bool is_woken_ = false;
  Signal woken_;
};

}  // namespace lifeboat::engine

#pragma once

#include <exception>
#include <optional>
#include <string>

#include "core/terms/handover.hpp"
#include "engine/services.hpp"

namespace lifeboat::engine {

// What the parts of one node's evacuation share. None of them decides anything: each does its request, notes the
// answer, and wakes the evacuator to plan again.
struct Mode {
  bool report_only = false;
  bool paced = false;  // A drain that can wait does so until it is admitted.
  // The process has just started or come to lead, so a record in its name may be from when it had other flags.
  bool is_starting = false;
  bool leaves_when_drained = false;  // It will not be there to follow the workloads, so it does not begin to.
};

// How this process came to have the node, or to stand by, and who else had it.
struct HandoverState {
  Handover handover = Handover::Unclaimed;
  std::optional<EvacuatorId> other;

  bool operator==(const HandoverState&) const = default;
};

class NodeContext : NonCopyable {
 public:
  NodeContext(const Services& shared, std::string name, Log node_log, Mode node_mode)
      : services(shared), node_name(std::move(name)), log(std::move(node_log)), mode(node_mode), woken_(shared.loop) {}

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
  Mode mode;
  std::optional<HandoverState> handover_state;  // As it was last reported.
  bool is_awaited = false;  // Another node waits for this one's workloads, which are then followed whoever has it.
  bool has_failed = false;

 private:
  bool is_woken_ = false;
  Signal woken_;
};

}  // namespace lifeboat::engine

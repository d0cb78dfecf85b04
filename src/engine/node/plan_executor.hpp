#pragma once

#include "core/stages/plan.hpp"
#include "engine/pods/drain.hpp"
#include "runtime/metrics.hpp"

namespace lifeboat::engine {

// Carries out one node's plans, and reads what the next plan needs to know of its pods. Effects makes the kind that the
// process is to have.
class PlanExecutor : NonCopyable {
 public:
  struct Status {
    bool is_writing = false;  // To the Node.
    bool has_unsaved_work = false;
    std::optional<Instant> next_look;  // When it has something to do without being woken.
    std::string write_error;           // Why the API server keeps refusing to update the Node.
  };

  explicit PlanExecutor(NodeContext& context) : context_(context) {}
  virtual ~PlanExecutor() = default;

  virtual void describe(NodeSnapshot& snapshot) = 0;
  void carry_out(const Node& stored, const NodeSnapshot& snapshot, const Plan& plan, Time now);
  // After an exception, or for another Node: drops all that is under way.
  virtual void reset() { drain_.reset(); }
  // For when the Node has gone, and no claim to a webhook can be stored on it any more.
  virtual void post_held_webhooks() {}
  [[nodiscard]] virtual Status status() const { return {}; }

  [[nodiscard]] const std::optional<Drain>& drain() const { return drain_; }

 protected:
  virtual void execute(const Node& stored, const NodeSnapshot& snapshot, const Plan& plan, Time now) = 0;

  NodeContext& context_;
  std::optional<Drain> drain_;
};

std::unique_ptr<PlanExecutor> make_live_executor(NodeContext& context);
// It logs each thing that a plan would do, once.
std::unique_ptr<PlanExecutor> make_dry_run_executor(NodeContext& context);

// Counts are taken from what has been stored, so that a write that is retried counts once.
// Of a change to a node's notices and marks that has been stored.
void measure_change(Metrics& metrics, const Node& before, const Node& after, Time now);
void measure_progress(Metrics& metrics, const Progress& before, const Plan& plan);
void measure_harm(Metrics& metrics, const HurtPods& pods);

}  // namespace lifeboat::engine

#pragma once

#include "core/stages/plan.hpp"
#include "engine/node/node_context.hpp"
#include "engine/pods/workload_set.hpp"

// Finds out what a node's plans ask about the rest of the cluster: its workloads, the other drains, and whether an
// autoscaler would add a node. It lasts through the settling, which can outlast the drain.
namespace lifeboat::engine {

class SurroundingsReader : NonCopyable {
 public:
  explicit SurroundingsReader(NodeContext& context);
  ~SurroundingsReader() { count_backlog({}); }

  // The snapshot has its pods by now.
  void describe(NodeSnapshot& snapshot);
  // Before the plan's requests are started, and after.
  void follow(const NodeSnapshot& snapshot, const Plan& plan);
  void note_evictions(const NodeSnapshot& snapshot, const Plan& plan);

 private:
  // It follows only its own Node.
  [[nodiscard]] bool sees_one_node() const;
  [[nodiscard]] std::optional<bool> is_draining(const std::string& node_name) const;
  [[nodiscard]] WantedWorkloads wanted_by(const NodeSnapshot& snapshot, const Plan& plan) const;
  std::vector<const Node*> nodes_sharing(const WorkloadViews& workloads);
  void end_answered_evictions(const RemovalHistory* history);
  void follow_backlog(const NodeSnapshot& snapshot, const Plan& plan);
  void count_backlog(const Backlog& own);
  void report(const NodeSnapshot& snapshot, const Plan& plan);
  Task<> look_up_node(std::string node_name);
  Task<> list_cordoned_nodes();
  Task<> look_for_autoscaler();

  NodeContext& context_;
  WorkloadSet workloads_;
  std::map<std::string, std::optional<bool>> looked_up_;  // Whether each is being drained.
  bool is_awaited_ = false;
  bool needs_other_drains_ = false;
  std::optional<std::vector<Node>> cordoned_;
  std::shared_ptr<DrainIndex> drain_index_;
  bool has_asked_for_autoscaler_ = false;
  std::optional<bool> has_autoscaler_;
  Backlog backlog_;  // This drain's part.
  std::set<WorkloadId> warned_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::engine

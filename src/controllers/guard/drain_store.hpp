#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/guard/external_drain_plan.hpp"
#include "kube/cache.hpp"
#include "runtime/work_queue.hpp"

// No answer waits for a write. A replica notes what it has answered, goes by that at once, and stores it on the Node
// afterwards.
namespace lifeboat::guard {

class DrainStore : NonCopyable {
 public:
  DrainStore(kube::Client& client, kube::Cache<Node>& nodes, const Log& log);

  // As it is stored, with the answers that have yet to be.
  [[nodiscard]] std::optional<ExternalDrain> current(const Node& node) const;
  // `before` is the current() that the answer was judged on.
  void add(const Node& node, const std::optional<ExternalDrain>& before, AnsweredEviction answer);
  // The leader has not heard of this node's holds for so long that nothing will come of them.
  [[nodiscard]] bool is_failing(const std::string& node_name) const;
  void write_soon(const std::string& node_name) { work_.add(node_name); }

  // While this replica leads: what is to be stored in place of current().
  std::function<std::optional<ExternalDrain>(const Node&)> leaders_version;

 private:
  struct Unsaved {
    Instant since;
    std::vector<AnsweredEviction> answers;  // The latest for each pod.
  };

  Task<WorkQueue::Pass> write(std::string node_name);
  void forget(const std::string& node_name, const std::vector<AnsweredEviction>& saved);

  kube::Client& client_;
  kube::Cache<Node>& nodes_;
  FailureLog failures_;
  std::map<std::string, Unsaved> unsaved_;  // By node.
  WorkQueue work_;
};

}  // namespace lifeboat::guard

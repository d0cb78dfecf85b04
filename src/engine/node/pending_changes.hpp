#pragma once

#include <functional>
#include <map>

#include "core/model/node.hpp"
#include "core/notices/listing.hpp"
#include "core/stages/plan.hpp"

namespace lifeboat::engine {

// A source never writes a Node itself. It hands the evacuator a change, which is applied to the Node as it is at each
// attempt, and is stored in the same patch as the cordon that it leads to.
// A change to what Lifeboat keeps on a Node. Applying it a second time must change nothing.
using NodeMutation = std::function<void(Node&, Time now)>;

inline bool is_stored(const NodeMutation& mutation, const Node& node, Time now) {
  Node mutated = node;
  mutation(mutated, now);
  return mutated == node;
}

// What has been reported or decided for a node, and is not stored on it yet. It is applied to the Node as it is at each
// plan, so a write that fails loses nothing, and the times of a drain stay steady while patches fail.
class PendingChanges {
 public:
  // The latest listing of a source in this process. Returns whether it is news.
  bool take(Listing listing);
  // It replaces a mutation with the same key, and is dropped once the Node shows it.
  void add(std::string key, NodeMutation mutation);
  // For a mutation that is made whenever it applies, before any other.
  void always_apply(NodeMutation mutation) { standing_mutation_ = std::move(mutation); }
  void set_hold(std::optional<Hold> hold) { hold_ = std::move(hold); }

  // Forgets what was decided for a namesake of the Node, and returns whether there was one.
  bool is_for_another(const Node& stored);
  NodeSnapshot apply_to(const Node& stored, Time now);
  // `settling` is a copy of the plan's, which is large enough to be shared.
  void remember(const Node& stored, const Plan& plan, std::shared_ptr<const Settling> settling);

  [[nodiscard]] bool has_mutations() const { return !mutations_.empty(); }
  [[nodiscard]] Node with_mutations(Node node, Time now) const;

 private:
  struct Decided {
    std::string node_uid;
    std::vector<Notice> notices;
    std::optional<Progress> progress;
    std::shared_ptr<const Settling> settling;
    std::optional<Time> stored_start;  // Of the drain that the Node showed at the last plan.
  };

  std::map<std::string, Listing> listings_;
  std::map<std::string, NodeMutation> mutations_;
  NodeMutation standing_mutation_;
  std::optional<Hold> hold_;
  Decided decided_;
};

}  // namespace lifeboat::engine

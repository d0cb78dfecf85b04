#include "engine/watches/drain_index.hpp"

namespace lifeboat::engine {

DrainIndex::DrainIndex(kube::Cache<Node>& nodes)
    : subscription_(nodes.subscribe_to_items(
          [this, &nodes](const Node& changed) { update(changed.name, nodes.find(changed.name)); })) {
  std::ranges::for_each(nodes.items(), [this](const auto& entry) { update(entry.first, &entry.second); });
}

// `node` is null if it has been deleted.
void DrainIndex::update(const std::string& node_name, const Node* node) {
  std::vector<WorkloadId> fresh;
  if (node != nullptr && node->record) {
    fresh = collect(node->record->history.workloads, &WorkloadHistory::id);
  }
  if (node != nullptr && node->external_drain) {
    append(fresh, collect(node->external_drain->history.workloads, &WorkloadHistory::id));
  }
  std::vector<WorkloadId>& known = workloads_[node_name];
  if (known != fresh) {
    for (const WorkloadId& id : known) {
      if (nodes_[id].erase(node_name); nodes_[id].empty()) {
        nodes_.erase(id);
      }
    }
    known = std::move(fresh);
    std::ranges::for_each(known, [&](const WorkloadId& id) { nodes_[id].insert(node_name); });
  }
  if (known.empty()) {
    workloads_.erase(node_name);
  }
}

}  // namespace lifeboat::engine

#include "engine/pods/workload_set.hpp"

namespace lifeboat::engine {

void WorkloadSet::want(const WantedWorkloads& wanted, const std::vector<const Pod*>& pods) {
  dropped_.clear();
  for (auto each = interests_.begin(); each != interests_.end();) {
    const auto entry = each++;
    if (!wanted.contains(entry->first) && entry->second.evictions().empty()) {
      dropped_.insert(interests_.extract(entry));
      on_change_();
    }
  }
  for (const auto& [id, detail] : wanted) {
    if (!interests_.contains(id)) {
      interests_.try_emplace(id, caches_.workload(id), on_change_);
      on_change_();
    }
    std::set<std::string> claims;
    for (const Pod* pod : detail == WorkloadDetail::Dependencies ? std::span(pods) : std::span<const Pod* const>()) {
      if (!pod->claims.empty() && workload_id_of(*pod) == id) {
        claims.insert(pod->claims.begin(), pod->claims.end());
      }
    }
    interests_.at(id).need(detail, claims);
  }
}

WorkloadViews WorkloadSet::views() const {
  WorkloadViews views;
  for (const auto& [id, interest] : interests_) {
    views.emplace_hint(views.end(), id, interest.view());
  }
  return views;
}

}  // namespace lifeboat::engine

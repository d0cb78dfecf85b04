#include "engine/node/pending_changes.hpp"

#include <algorithm>

namespace lifeboat::engine {

bool PendingChanges::take(Listing listing) {
  Listing& known = listings_[listing.source];
  return std::exchange(known, std::move(listing)) != known;
}

void PendingChanges::add(std::string key, NodeMutation mutation) {
  if (mutations_.size() < max_notices_per_node || mutations_.contains(key)) {
    mutations_.insert_or_assign(std::move(key), std::move(mutation));
  }
}

bool PendingChanges::is_for_another(const Node& stored) {
  if (decided_.node_uid == stored.uid) {
    return false;
  }
  return !std::exchange(decided_, {.node_uid = stored.uid}).node_uid.empty();
}

Node PendingChanges::with_mutations(Node node, Time now) const {
  std::ranges::for_each(mutations_, [&](const auto& entry) { entry.second(node, now); });
  return node;
}

NodeSnapshot PendingChanges::apply_to(const Node& stored, Time now) {
  // A watch that was behind can bring a drain that had begun long before, and its times stand.
  const auto started = stored.progress().started;
  if (std::exchange(decided_.stored_start, started) != started && decided_.progress &&
      started != decided_.progress->started) {
    decided_.progress.reset();
    decided_.settling.reset();
  }
  Node node = stored;
  std::ranges::copy_if(decided_.notices, std::back_inserter(node.notices), [&](const Notice& each) {
    return stored.find_notice(each.name) == nullptr && stored.find_unreadable(each.name) == nullptr;
  });
  if (standing_mutation_) {
    standing_mutation_(node, now);
  }
  std::ranges::for_each(listings_, [&](const auto& entry) { apply_listing(node, entry.second, now); });
  NodeSnapshot snapshot{.node = with_mutations(std::move(node), now),
                        .progress = decided_.progress.value_or(stored.progress()),
                        .hold = hold_};
  if (decided_.settling && !stored.progress().finished) {
    snapshot.settling = *decided_.settling;
  } else if (stored.record) {
    snapshot.settling = stored.record->settling;
  }
  std::erase_if(mutations_, [&](const auto& entry) { return is_stored(entry.second, stored, now); });
  return snapshot;
}

void PendingChanges::remember(const Node& stored, const Plan& plan, std::shared_ptr<const Settling> settling) {
  decided_.notices = plan.node.notices;
  std::erase_if(decided_.notices, [&](const Notice& notice) { return stored.find_notice(notice.name) != nullptr; });
  // A drain is over only once the Node says so: a notice that comes before then carries it on.
  const bool is_news = plan.is_ours() && plan.progress.started && plan.progress != stored.progress();
  decided_.progress = is_news ? std::optional(plan.progress) : std::nullopt;
  decided_.settling = plan.is_ours() && plan.drains() ? std::move(settling) : nullptr;
  // A hold is stored once and then left, or two processes with other flags would take turns at writing it.
  if (!plan.resolved.waiting || std::ranges::count(stored.notices, hold_, &Notice::hold) > 0) {
    hold_.reset();
  }
}

}  // namespace lifeboat::engine

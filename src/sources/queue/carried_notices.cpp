#include "sources/queue/carried_notices.hpp"

#include <algorithm>

namespace lifeboat::queue {
namespace {

constexpr std::size_t max_instances = 2000;

// As the source gave it: the new Node has had nothing done to it.
Notice as_reported(Notice notice) {
  notice.action = Action::None;
  notice.hold.reset();
  notice.drain_began.reset();
  notice.history.reset();
  return notice;
}

}  // namespace

std::vector<Notice> CarriedNotices::follow(const std::string& instance, const Node& node, Time now) {
  std::vector<Notice> missed;
  const auto known = entries_.find(instance);
  const bool is_new = known != entries_.end() && known->second.node_uid != node.uid;
  if (is_new) {
    // An instance that was stopped and has been started again is through with its event.
    std::ranges::copy_if(known->second.notices, std::back_inserter(missed), [&](const Notice& notice) {
      return notice.is_active() && node.find_event(notice.source, notice.id) == nullptr &&
             (notice.boot_id == node.boot_id || notice.deadline > now);
    });
  }
  std::vector<Notice> standing = missed;
  for (const Notice& notice : node.notices) {
    if (notice.source == source_name::queue && notice.is_active()) {
      standing.push_back(as_reported(notice));
    }
  }
  if (!standing.empty()) {
    // Until the new Node shows them all, they are owed to it.
    entry_for(instance, now) = {
        .node_uid = missed.empty() ? node.uid : "", .notices = std::move(standing), .updated = now};
  } else if (known != entries_.end()) {
    entries_.erase(known);
  }
  return missed;
}

void CarriedNotices::add(const std::string& instance, const Notice& report, Time now) {
  std::vector<Notice>& notices = entry_for(instance, now).notices;
  if (const auto known = std::ranges::find(notices, report.id, &Notice::id); known != notices.end()) {
    const std::string boot_id = known->boot_id;
    *known = report;
    known->boot_id = boot_id;
  } else if (notices.size() < max_notices_per_node) {
    notices.push_back(report);
  }
}

CarriedNotices::Entry& CarriedNotices::entry_for(const std::string& instance, Time now) {
  if (entries_.size() >= max_instances && !entries_.contains(instance)) {
    entries_.erase(std::ranges::min_element(entries_, {}, [](const auto& each) { return each.second.updated; }));
  }
  Entry& entry = entries_[instance];
  entry.updated = now;
  return entry;
}

}  // namespace lifeboat::queue

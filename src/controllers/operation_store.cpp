#include "controllers/operation_store.hpp"

#include "core/base/find.hpp"
#include "core/report/events.hpp"

namespace lifeboat::controllers {
namespace {

std::optional<Operation> operation_on(const Node& node, const std::string& uid) {
  const Operation* operation = node.find_operation(uid);
  return operation != nullptr ? std::optional(*operation) : std::nullopt;
}

}  // namespace

bool OperationStore::claim(const Node& node, const Operation& operation, bool is_overdue, RequeueClock& clock) {
  if (is_ours(operation) || !operation.controller) {
    // Release 0.1 names no controller in a repair. A Maintenance's operation lacks one only if it cannot be read.
    return operation.controller || (operation.is_repair() && (is_enabled_ || services_.owns_unnamed));
  }
  Entry& entry = entries_[{node.name, operation.uid}];
  const EvacuatorId& owner = *operation.controller;
  const OthersWork work{.owner = entry.owner.follow(&owner, services_.caches, on_change_),
                        .can_carry_on = is_enabled_,
                        .overdue = is_overdue ? OverdueWork::Slow : OverdueWork::None,
                        .progress = std::hash<std::string>()(operation.stored)};
  if (may_take_over(work, entry.timer, clock)) {
    entry.adopted = clock.now();
    const Notice* notice = notice_of(node, operation);
    store(node, {.uid = operation.uid,
                 .operation = operation,
                 .notice = notice != nullptr ? std::optional(*notice) : std::nullopt});
  } else if ((work.owner != Liveness::Unknown || !owner.holds_lease || is_overdue) &&
             std::exchange(entry.owner_reported, owner.text()) != owner.text()) {
    services_.fleet.emit_event(
        node, standing_by_event(services_.self, owner, operation.is_repair() ? "repair" : "maintenance"));
  }
  return false;
}

Time OperationStore::responsible_since(const Node& node, const std::string& uid) const {
  const Entry* entry = entries_.empty() ? nullptr : find_value(entries_, std::pair(node.name, uid));
  return entry != nullptr ? std::max(leading_since_, entry->adopted) : leading_since_;
}

bool OperationStore::store(const Node& node, OperationChange change) {
  if (change.operation) {
    change.operation->controller = services_.self;
  }
  const bool is_stored = !changes_node(change, node, services_.client.now());
  // A change that is no longer needed must still displace the one before it.
  if (!is_stored || pending(node, change.uid) != nullptr) {
    Entry& entry = entries_[{node.name, change.uid}];
    entry.pending = is_stored ? std::nullopt : std::optional(change);
    entry.mutation = [change, node_uid = node.uid, before = operation_on(node, change.uid)](Node& mutated, Time now) {
      if (mutated.uid == node_uid && operation_on(mutated, change.uid) == before) {
        apply_change(mutated, change, now);
      }
    };
    services_.fleet.mutate(node, "operation " + change.uid, entry.mutation);
  }
  return is_stored;
}

bool OperationStore::report_once(const Node& node, Operation& operation, const std::string& description) {
  if (operation.is_reported) {
    const Operation* stored = node.find_operation(operation.uid);
    if (Entry* entry = find_value(entries_, std::pair(node.name, operation.uid));
        entry != nullptr && stored != nullptr && stored->is_reported) {
      entry->report.reset();
    }
    return false;
  }
  std::shared_ptr<Report>& report = entries_[{node.name, operation.uid}].report;
  const bool begins = !report;
  if (begins) {
    report = std::make_shared<Report>(on_change_);
    tell_person(
        services_, node, operation.is_repair() ? NoticeKind::Repair : NoticeKind::Maintenance,
        fmt::format("{} {} {}", operation.uid, node.uid, format_time(operation.ended.value_or(operation.began))),
        description, [weak = std::weak_ptr(report)] {
          if (const auto standing = weak.lock()) {
            standing->is_done = true;
            standing->on_done();
          }
        });
  }
  operation.is_reported = report->is_done;
  return begins;
}

const OperationChange* OperationStore::pending(const Node& node, const std::string& uid) const {
  const Entry* entry = entries_.empty() ? nullptr : find_value(entries_, std::pair(node.name, uid));
  return entry != nullptr && entry->pending && !engine::is_stored(entry->mutation, node, services_.client.now())
             ? &*entry->pending
             : nullptr;
}

bool OperationStore::is_following(const std::string& node_name) const {
  const auto entry = entries_.lower_bound({node_name, ""});
  return entry != entries_.end() && entry->first.first == node_name;
}

void OperationStore::forget_what_is_over() {
  std::erase_if(entries_, [this](const auto& each) {
    const auto& [name, uid] = each.first;
    const Node* node = services_.nodes.find(name);
    const Operation* operation = node != nullptr ? node->find_operation(uid) : nullptr;
    return node == nullptr ||
           (pending(*node, uid) == nullptr && (operation == nullptr || operation->phase == Operation::Phase::Done));
  });
}

void tell_person(const providers::Services& services, const Node& node, NoticeKind kind, const std::string& id,
                 std::string description, std::function<void()> done) {
  if (!services.webhook_sender || !services.effects.permit("post a webhook", {{"node_name", node.name}})) {
    done();
    return;
  }
  services.webhook_sender(
      {.node = node,
       .notice = {.name = notice_name(kind, "failure", id),
                  .kind = kind,
                  .source = std::string(kind == NoticeKind::Repair ? source_name::repair : source_name::maintenance),
                  .description = std::move(description),
                  .seen = services.client.now()},
       .outcome = DrainResult::Outcome::NeedsPerson},
      std::move(done));
}

bool changes_node(const OperationChange& change, const Node& node, Time now) {
  return !engine::is_stored([&](Node& mutated, Time at) { apply_change(mutated, change, at); }, node, now);
}

void with_node_isolated(Loop& loop, const Node& node, RequeueClock& clock, const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& failure) {
    loop.on_task_failure("node/" + node.name, failure);
    clock.requeue_after(5s);
  }
}

}  // namespace lifeboat::controllers

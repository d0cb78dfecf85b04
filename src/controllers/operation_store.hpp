#pragma once

#include <functional>
#include <map>

#include "core/model/takeover.hpp"
#include "core/operation/operation_change.hpp"
#include "engine/watches/shared_caches.hpp"
#include "providers/base/services.hpp"

namespace lifeboat::controllers {

// How the repair and the maintenance controller write their operations, and tell which of them are theirs.
class OperationStore : NonCopyable {
 public:
  // `is_enabled` is whether this controller has the feature on, and so could carry another's operation on.
  OperationStore(const providers::Services& services, bool is_enabled, std::function<void()> on_change)
      : services_(services),
        is_enabled_(is_enabled),
        on_change_(std::move(on_change)),
        leading_since_(services.client.now()) {}

  [[nodiscard]] bool is_ours(const Operation& operation) const {
    return operation.controller && operation.controller->is(services_.self);
  }
  // Whether this controller may act on the operation. If its owner is gone, it is adopted, and is ours once that is
  // stored. `is_overdue` is whether this controller would change it, or take its step.
  bool claim(const Node& node, const Operation& operation, bool is_overdue, RequeueClock& clock);
  [[nodiscard]] Time responsible_since(const Node& node, const std::string& uid) const;

  // Returns whether the Node shows it already. The change applies only to the operation that it was decided on, since
  // a person or another controller may have written since.
  bool store(const Node& node, OperationChange change);
  // Posts the webhook for an operation that needs a person, and marks `operation` as reported once that is over. So a
  // leader that dies meanwhile leaves it to the next. Returns whether this call has begun it.
  bool report_once(const Node& node, Operation& operation, const std::string& description);

  // The change that is on its way to the API server, if one is.
  [[nodiscard]] const OperationChange* pending(const Node& node, const std::string& uid) const;
  [[nodiscard]] bool is_following(const std::string& node_name) const;
  // Drops what it knows of changes that are stored, and of operations that are gone.
  void forget_what_is_over();

 private:
  struct Report {
    std::function<void()> on_done;
    bool is_done = false;
  };

  struct Entry {
    std::shared_ptr<Report> report;
    std::optional<OperationChange> pending;
    engine::NodeMutation mutation;
    engine::OwnerLiveness owner;
    std::string owner_reported;
    TakeoverTimer timer;
    Time adopted;
  };

  providers::Services services_;
  bool is_enabled_;
  std::function<void()> on_change_;
  Time leading_since_;
  std::map<std::pair<std::string, std::string>, Entry> entries_;  // By the node's name and the operation's UID.
};

// `id` tells this news from any other. `done` is called in any case, and may be called at once.
void tell_person(
    const providers::Services& services, const Node& node, NoticeKind kind, const std::string& id,
    std::string description, std::function<void()> done = [] {});

// Whether the Node differs from what the change would make of it.
bool changes_node(const OperationChange& change, const Node& node, Time now);

// Runs `work`, whose exception stays with that node.
void with_node_isolated(Loop& loop, const Node& node, RequeueClock& clock, const std::function<void()>& work);

}  // namespace lifeboat::controllers

#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/notices/listing.hpp"
#include "core/stages/plan.hpp"
#include "engine/drain.hpp"
#include "engine/dry_run_log.hpp"
#include "engine/evacuations.hpp"
#include "engine/node_context.hpp"
#include "engine/node_writer.hpp"
#include "engine/webhook_dispatcher.hpp"

namespace lifeboat::engine {

struct Mode {
  bool report_only = false;
  bool dry_run = false;
  bool paced = false;  // A drain that can wait does so until admit().
};

// One node's evacuation: on every change, it gathers what is known, calls plan(), and starts the plan's steps.
class Evacuator : Pinned {
 public:
  Evacuator(const Services& services, std::string node_name, Log log, Mode mode, std::function<void()> on_planned = {});

  // The latest word from a source in this process. Its notices are stored in the same patch as the cordon.
  void take(Listing listing);
  // As Evacuations::amend.
  void amend(std::string key, Amendment amendment);
  void admit();
  void note_power(Power power);
  // Plans no more, and cancels the evictions that have not gone out.
  void halt();
  // The Node has changed.
  void wake() { context_.wake(); }
  void announce(const Announcement& announcement) const { context_.announce(announcement); }

  // As of the last plan. Empty before the first.
  [[nodiscard]] std::optional<DrainState> drain_state() const { return drain_state_; }
  [[nodiscard]] const std::vector<Blocker>& blockers() const { return blockers_; }
  // Whether it has something to store that the Node does not show yet.
  [[nodiscard]] bool has_unsaved_work() const { return !amendments_.empty() || writer_.is_busy(); }
  // Nor is a plan due, which is what follows one write with the next.
  [[nodiscard]] bool is_at_rest() const { return !has_unsaved_work() && !context_.is_woken(); }

 private:
  // What has been decided but not yet stored. It keeps the times of a drain steady while patches fail.
  struct Unsaved {
    std::string node_uid;
    std::vector<Notice> notices;
    std::optional<Progress> progress;
  };

  Task<> run();
  std::optional<Time> look_at(const Node& stored, Time now);
  Situation gather(const Node& stored, Time now);
  void remember_unsaved(const Node& stored, const Plan& plan);
  void act(const Node& stored, const Plan& plan);

  NodeContext context_;
  Mode mode_;
  std::function<void()> on_planned_;
  std::map<std::string, Listing> listings_;
  std::map<std::string, Amendment> amendments_;
  bool admitted_ = false;
  Power power_ = Power::Unknown;
  std::optional<Time> draining_since_;
  std::optional<DrainState> drain_state_;
  std::vector<Blocker> blockers_;
  Unsaved unsaved_;
  std::vector<Announcement> unreadable_;
  DryRunLog dry_run_log_;
  WebhookDispatcher webhooks_;
  NodeWriter writer_;
  std::optional<Drain> drain_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::engine

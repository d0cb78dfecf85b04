#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/listing.hpp"
#include "core/plan.hpp"
#include "evacuate/courier.hpp"
#include "evacuate/drain.hpp"
#include "evacuate/node_writer.hpp"
#include "evacuate/rehearsal.hpp"
#include "evacuate/site.hpp"
#include "kube/notice_board.hpp"

namespace lifeboat::evacuate {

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
  // As NoticeBoard::amend.
  void amend(std::string key, kube::Amendment amendment);
  void admit();
  void note_power(Power power);
  // Plans no more, and cancels the evictions that have not gone out.
  void halt();
  // The Node has changed.
  void wake() { site_.wake(); }
  void announce(const Announcement& announcement) const { site_.announce(announcement); }

  // As of the last plan. Empty before the first.
  [[nodiscard]] std::optional<Standing> standing() const { return standing_; }
  [[nodiscard]] const std::vector<Blocker>& blockers() const { return blockers_; }
  // Whether it has something to store that the Node does not show yet.
  [[nodiscard]] bool has_unsaved_work() const { return !amendments_.empty() || writer_.is_busy(); }
  // Nor is a plan due, which is what follows one write with the next.
  [[nodiscard]] bool is_at_rest() const { return !has_unsaved_work() && !site_.is_woken(); }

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

  Site site_;
  Mode mode_;
  std::function<void()> on_planned_;
  std::map<std::string, Listing> listings_;
  std::map<std::string, kube::Amendment> amendments_;
  bool admitted_ = false;
  Power power_ = Power::Unknown;
  std::optional<Time> draining_since_;
  std::optional<Standing> standing_;
  std::vector<Blocker> blockers_;
  Unsaved unsaved_;
  std::vector<Announcement> unreadable_;
  Rehearsal rehearsal_;
  Courier courier_;
  NodeWriter writer_;
  std::optional<Drain> drain_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::evacuate

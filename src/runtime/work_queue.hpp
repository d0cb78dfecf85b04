#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "core/base/result.hpp"
#include "runtime/task_group.hpp"

namespace lifeboat {

// Work is a key, never an event: each pass reads the state afresh. A key is worked on by one pass at a time, and is in
// the queue once however often it is added, so the queue is no larger than the cache that its keys come from.
class WorkQueue : NonCopyable {
 public:
  // Done, due again after a while, or failed, which is retried with backoff. The work logs its own failures. An
  // exception counts as one.
  using Pass = Result<std::optional<Duration>>;
  using Work = std::function<Task<Pass>(std::string key)>;

  WorkQueue(Loop& loop, std::size_t max_at_once, Work work)
      : loop_(loop), max_at_once_(max_at_once), work_(std::move(work)), pass_ended_(loop), tasks_(loop) {}

  void add(const std::string& key);

 private:
  struct Entry {
    explicit Entry(Loop& loop) : added(loop) {}

    bool is_due = true;
    Signal added;
  };

  Task<Pass> work_safely(std::string key);
  Task<> serve(std::string key);

  Loop& loop_;
  std::size_t max_at_once_;
  Work work_;
  std::size_t at_work_ = 0;
  Signal pass_ended_;
  std::map<std::string, Entry> entries_;
  TaskGroup tasks_;
};

}  // namespace lifeboat

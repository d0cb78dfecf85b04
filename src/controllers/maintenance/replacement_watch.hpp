#pragma once

#include "core/maintenance/pool_plan.hpp"
#include "providers/registry/owners.hpp"

namespace lifeboat::maintenance {

// For each machine that a Maintenance has replaced, asks what its owner wants, and whether its workloads are Ready.
class ReplacementWatch : NonCopyable {
 public:
  ReplacementWatch(providers::Services services, providers::Owners& owners, std::function<void()> on_change)
      : services_(std::move(services)), owners_(owners), on_change_(std::move(on_change)) {}

  void follow(const std::vector<PoolReport>& reports);

  // By the Maintenance's UID.
  [[nodiscard]] std::map<std::string, ReplacementStates> states() const;

 private:
  struct Entry {
    explicit Entry(Loop& loop) : tasks(loop) {}

    std::optional<ReplacementState> state;
    TaskGroup tasks;
  };

  // The Maintenance's UID, the node's name, and whether its Node is gone.
  using Key = std::tuple<std::string, std::string, bool>;

  Task<> poll(NodeRecord record, Entry& entry);

  providers::Services services_;
  providers::Owners& owners_;
  std::function<void()> on_change_;
  std::map<Key, Entry> entries_;
};

}  // namespace lifeboat::maintenance

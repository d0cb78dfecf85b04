#pragma once

#include <deque>

#include "checker.hpp"
#include "process.hpp"

namespace lifeboat::simulation {

// kubectl, Karpenter and cluster-autoscaler, the API server's calls to the eviction guard for their evictions, and the
// checks of the guard's promises.
class OtherDrains : NonCopyable {
 public:
  OtherDrains(const Dependencies& around, Store& store, Checker& checker, std::deque<Process>& processes);

  // The node must be cordoned already, unless the tool has a taint. It stops asking, and takes that away, after
  // `length`.
  void begin(const std::string& node, const std::string& tool, Duration length);

 private:
  struct Drain {
    std::string node;
    std::string tool;
    Time began;
    Time ends;
  };
  struct Eviction {
    const Drain& drain;
    Object pod;  // As it was when the drain began.
    int tries = 0;

    std::optional<Time> held_since;  // Without a break.
  };

  void set_taint(const Drain& drain, bool is_wanted);
  void note_pod(const Change& change);
  void send(Eviction& eviction);
  void take_answer(Eviction& eviction, Time sent, bool is_held);
  void check_hold(Eviction& eviction, const Object& pod, Time sent);
  void check_protection(const Eviction& eviction, const Object& pod);

  Dependencies around_;
  Store& store_;
  Checker& checker_;
  std::deque<Process>& processes_;
  Duration max_hold_;
  std::deque<Drain> drains_;
  std::deque<Eviction> evictions_;
  bool is_evicting_ = false;
  // By app: when it last lost a pod that none of these tools evicted, or had one that found no node.
  std::map<std::string, Time> last_mishap_;
};

}  // namespace lifeboat::simulation

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/text.hpp"
#include "core/base/time.hpp"
#include "core/model/workload_id.hpp"

// An empty node is not yet a drain that has worked: its workloads may be down. Their pods are gone by then, so what is
// to be waited for is noted while they are there. docs/notices.md describes each field as it is stored.
namespace lifeboat {

struct MovedWorkload {
  WorkloadId id;
  std::int64_t pods = 0;                     // That were Ready on the node.
  std::optional<std::int64_t> ready_before;  // On all nodes. No eviction waits for this count.

  bool operator==(const MovedWorkload&) const = default;
};

// News of one that has not settled.
struct AwaitedWorkload {
  std::string workload;  // "deployment/cart in shop".
  std::int64_t ready = 0;
  std::int64_t needed = 0;
  std::string why;

  bool operator==(const AwaitedWorkload&) const = default;
};

// All of a Node's annotations share 256 KiB.
constexpr std::size_t max_workloads = 128;

struct Settling {
  std::vector<MovedWorkload> workloads;  // Each is dropped once it has settled.
  std::optional<Time> drain_began;
  Duration timeout{};
  // If not, they are looked at only once another node waits for them. So a storm of spot drains pays nothing.
  bool is_followed = false;
  // Some of the pods stay through a reboot, and are Ready until it comes. So the wait begins when the node is back.
  bool awaits_reboot = false;
  std::optional<Time> since;  // The drain finished, or the node came back.
  bool has_timed_out = false;
  std::vector<AwaitedWorkload> awaited;  // The first few.
  std::optional<Time> as_of;             // Each has been looked at.

  [[nodiscard]] bool is_open() const { return !workloads.empty() && since && !has_timed_out; }
  bool holds_slot(RequeueClock& clock) const { return is_open() && !clock.reached_or_requeue(*since + timeout); }
  bool has_failed(RequeueClock& clock) const { return !workloads.empty() && since && !holds_slot(clock); }

  // For a node that takes pods again: its workloads get the whole timeout once more. Returns whether they are awaited.
  bool restart(Time now) {
    if ((!since && !awaits_reboot) || !is_followed) {
      return false;
    }
    since = now;
    has_timed_out = false;
    return true;
  }

  bool operator==(const Settling&) const = default;
};

// A finished drain that keeps its slot, whether or not there is still a Node.
struct SettlingDrain {
  std::string node_name;
  std::string group;
  bool is_control_plane = false;
  std::string batch;  // The Notice::batch that stops if the workloads do not settle.
  Settling settling;

  bool operator==(const SettlingDrain&) const = default;
};

// "deployment/cart in shop has 2 of 3 Ready: 0/4 nodes are available".
std::string describe(const AwaitedWorkload& awaited);
// That text for each awaited workload, or only their names while they have not been counted.
std::string describe(const Settling& settling);

}  // namespace lifeboat

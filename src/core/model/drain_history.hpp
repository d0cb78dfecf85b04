#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/time.hpp"
#include "core/model/workload_id.hpp"

// By the time that anyone asks what an evacuation did, its pods are gone, and so may be the process that saw them. So
// what it does is noted on the Node as it goes. docs/notices.md describes each field as it is stored.
namespace lifeboat {

// The stages of an evacuation, in the order in which plan() runs them.
enum class Stage : std::uint8_t { Cordon, Prepare, Evict, Detach, Act, Verify, Restore, Settle };

constexpr auto stage_names =
    std::to_array<std::string_view>({"cordon", "prepare", "evict", "detach", "act", "verify", "restore", "settle"});

// Deleted is for a pod that was not evicted, although no budget had refused. LeftOnNode is for one that the drain was
// waiting for when the Node went. Outage and JobFailed befall a workload, and are noted on one of its pods.
enum class Harm : std::uint8_t {
  PastBudget,
  Deleted,
  GraceCut,
  LeftAtDeadline,
  LeftOnNode,
  Outage,
  Destroyed,
  JobFailed,
};

constexpr auto harm_names = std::to_array<std::string_view>(
    {"PastBudget", "Deleted", "GraceCut", "LeftAtDeadline", "LeftOnNode", "Outage", "Destroyed", "JobFailed"});

struct HurtPod {
  std::string workload;  // "deployment/cart".
  std::bitset<harm_names.size()> harms;
  Time time;
  // With GraceCut: what it got, and what it should have had.
  Seconds grace{};
  Seconds full_grace{};

  void add(Harm harm) { harms.set(std::to_underlying(harm)); }
  void add(const HurtPod& more);
  [[nodiscard]] bool has(Harm harm) const { return harms.test(std::to_underlying(harm)); }
  [[nodiscard]] std::vector<std::string> names_of_harms() const;
  bool operator==(const HurtPod&) const = default;
};

// By "namespace/name".
using HurtPods = std::map<std::string, HurtPod>;

// What a drain has seen of one workload that had pods on its node.
struct WorkloadHistory {
  WorkloadId id;
  std::string pod;              // One of those, which stands for the workload among the hurt.
  std::int64_t pods = 0;        // That were to go,
  std::int64_t ready_pods = 0;  // how many of them were Ready,
  std::int64_t moved = 0;       // and how many have been told to stop.
  // On all nodes. Both are unset if the workload's other pods were not seen.
  std::optional<std::int64_t> ready_before;
  std::optional<std::int64_t> fewest_ready;
  std::optional<Time> outage_began;
  std::optional<Time> outage_ended;  // Unset if that was not seen.
  std::string gave_way;              // Why the drain passed the rollout's limit, or did not replace a pod first.
  bool job_failed = false;
  bool has_event = false;

  [[nodiscard]] bool is_affected() const { return moved > 0 || outage_began; }
  [[nodiscard]] bool is_unobserved() const { return moved > 0 && ready_pods > 0 && !fewest_ready && !id.is_job(); }
  bool operator==(const WorkloadHistory&) const = default;
};

using WorkloadHistories = std::vector<WorkloadHistory>;

// Of a repair or a Maintenance.
struct TakenStep {
  std::string name;
  Time time;

  bool operator==(const TakenStep&) const = default;
};

constexpr std::size_t max_steps_noted = 16;

struct DrainHistory {
  // Settle is reached when the workloads serve again, and Restore only in an Evacuation.
  std::array<std::optional<Time>, stage_names.size()> reached;
  std::size_t pods = 0;  // That were to go.
  HurtPods hurt;
  std::size_t more_hurt = 0;  // Than there is room to name.
  WorkloadHistories workloads;
  std::vector<TakenStep> steps;
  std::string failure;         // Of a Maintenance.
  std::string restore_reason;  // Who ran `lifeboat restore --reason`, and why.
  std::string retry_reason;    // The same for `lifeboat retry`.
  bool deadline_missed = false;
  bool is_unsettled = false;
  std::vector<std::string> notices;  // The names of its causes, once the record that had them is gone.

  [[nodiscard]] std::optional<Time>& at(Stage stage) { return reached.at(std::to_underlying(stage)); }
  [[nodiscard]] std::optional<Time> at(Stage stage) const { return reached.at(std::to_underlying(stage)); }
  // With the Node's name, this tells one evacuation from another.
  [[nodiscard]] std::optional<Time> began() const { return at(Stage::Cordon); }
  [[nodiscard]] std::size_t count_hurt() const { return hurt.size() + more_hurt; }
  // Adding a pod a second time changes nothing.
  void add(const HurtPods& more);
  bool operator==(const DrainHistory&) const = default;
};

}  // namespace lifeboat

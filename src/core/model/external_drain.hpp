#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/find.hpp"
#include "core/model/drain_history.hpp"
#include "core/model/record.hpp"

// Another tool's drain, as the eviction guard has seen it. The API server can send each eviction to another replica,
// and only the leader starts replacements, so they tell each other through the Node. docs/notices.md describes each
// field as it is stored.
namespace lifeboat {

// Why the guard has stopped holding a pod. Stored as text, since a later release may know more reasons.
namespace hold_end {
constexpr std::string_view protection_met = "Protected";
constexpr std::string_view gave_way = "GaveWay";
constexpr std::string_view max_hold = "MaxHold";
constexpr std::string_view drainer_timeout = "DrainerTimeout";
constexpr std::string_view deadline = "Deadline";
constexpr std::string_view not_ready = "NotReady";
constexpr std::string_view pod_gone = "PodGone";
constexpr std::string_view abandoned = "Abandoned";
constexpr std::array all = {protection_met, gave_way,  max_hold, drainer_timeout,
                            deadline,       not_ready, pod_gone, abandoned};
}  // namespace hold_end

// A drainer that has sent no eviction for this long has stopped. The slowest that is known tries every 20 s.
constexpr Duration longest_retry_interval = 45s;
constexpr std::size_t max_held_evictions = 256;

// A pod whose eviction has been refused, or let through without its protection.
struct HeldEviction {
  std::string pod;  // As "namespace/name".
  std::string uid;
  Time since;
  Time last_asked;
  BlockReason reason = BlockReason::Other;
  std::string why;                 // It is held, or was let through unprotected.
  std::string end;                 // Of hold_end. Empty while it is held.
  std::string not_replaced;        // Why the leader has given up on its replacement.
  bool is_second_attempt = false;  // Its drainer had stopped, and has come back.

  [[nodiscard]] bool is_abandoned() const { return end == hold_end::abandoned; }
  [[nodiscard]] bool is_asked_for(Time now) const {
    return !is_abandoned() && now < last_asked + longest_retry_interval;
  }
  bool operator==(const HeldEviction&) const = default;
};

struct ExternalDrain {
  std::string user;   // Who sent its first eviction.
  std::string tool;   // If its mark on the Node names one.
  Time asking_since;  // Without a break.
  Time last_asked;
  std::vector<HeldEviction> held;
  std::size_t pods_left = 0;
  bool has_stopped = false;  // With pods left.
  bool is_busy = true;       // Until the workloads that it has moved have settled.
  DrainHistory history;

  std::string stored;  // The text that was read, so that unknown fields survive a rewrite.

  [[nodiscard]] Time began() const { return history.began().value_or(asking_since); }
  [[nodiscard]] bool is_drained() const { return history.at(Stage::Act).has_value(); }
  [[nodiscard]] bool is_evicting() const { return !has_stopped && !is_drained(); }
  [[nodiscard]] const HeldEviction* find_held(std::string_view uid) const {
    return find_by(held, uid, &HeldEviction::uid);
  }
  // "alice", or "Karpenter (system:serviceaccount:karpenter:karpenter)".
  [[nodiscard]] std::string drainer() const { return tool.empty() ? user : tool + " (" + user + ")"; }
  bool operator==(const ExternalDrain&) const = default;
};

}  // namespace lifeboat

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/boxed.hpp"
#include "core/base/enum_names.hpp"
#include "core/base/time.hpp"
#include "core/model/drain_history.hpp"
#include "core/model/hold.hpp"
#include "core/model/share.hpp"

// Clouds, platforms and people each have their own way to say that a node is going. Every source turns that into a
// notice on the Node, and all that follows knows only notices.
namespace lifeboat {

// An eviction is harmless only to a pod that something re-creates, and that keeps nothing on its node's disk.
// What a drain may destroy. These are kubectl drain's --force and --delete-emptydir-data.
struct Consent {
  bool unmanaged_pods = false;
  bool local_data = false;

  static constexpr Consent to_all(bool is_given = true) { return {.unmanaged_pods = is_given, .local_data = is_given}; }

  void add(const Consent& more) {
    unmanaged_pods = unmanaged_pods || more.unmanaged_pods;
    local_data = local_data || more.local_data;
  }

  bool operator==(const Consent&) const = default;
};

enum class NoticeKind : std::uint8_t {
  SpotInterruption,
  RebalanceRecommendation,
  ScheduledEvent,
  StateChange,
  ASGLifecycle,
  MachineDeletion,
  Repair,
  Manual,
  Maintenance,
  Fenced,
};

// Who wants the node gone.
enum class Requester : std::uint8_t {
  Cloud,
  Platform,  // It has deleted the Machine or the Node.
  Lifeboat,
  Person,
};

// All that differs by the kind of a notice, where that is not a deadline or a flag.
struct NoticeTraits {
  std::string_view name;
  std::string_view short_name;
  // Where aws-node-termination-handler has a taint, users' tolerations already name it.
  std::string_view taint_key;
  std::string_view purpose;          // It completes "The node was drained ...".
  std::string_view phase_if_report;  // What `status` shows while the notice is only reported.
  Requester requester;
  bool takes_machine = false;      // The cloud does so whatever Lifeboat does, so no Pause can stop the drain.
  bool concerns_own_step = false;  // Lifeboat itself is to act on the machine.
};

constexpr std::string_view own_taint_key = "lifeboat.sh/evacuating";

// In the order of NoticeKind.
constexpr auto notice_traits = std::to_array<NoticeTraits>({
    {"SpotInterruption", "spot-itn", "aws-node-termination-handler/spot-itn", "for a spot interruption", "Reported",
     Requester::Cloud, true},
    {"RebalanceRecommendation", "rebalance-recommendation", "aws-node-termination-handler/rebalance-recommendation",
     "for a rebalance recommendation", "Reported", Requester::Cloud},
    {"ScheduledEvent", "scheduled-event", "aws-node-termination-handler/scheduled-maintenance",
     "for the cloud's scheduled maintenance", "Scheduled", Requester::Cloud},
    {"StateChange", "state-change", own_taint_key, "for the shutdown of its machine", "Waiting", Requester::Cloud,
     true},
    {"ASGLifecycle", "asg-lifecycle", "aws-node-termination-handler/asg-lifecycle-termination", "for a scale-in",
     "Waiting", Requester::Cloud, true},
    {"MachineDeletion", "machine-deletion", own_taint_key, "for the deletion of its machine", "Waiting",
     Requester::Platform, false, true},
    {"Repair", "repair", own_taint_key, "for a repair", "Waiting", Requester::Lifeboat, false, true},
    {"Manual", "manual", own_taint_key, "at a person's request", "Scheduled", Requester::Person},
    {"Maintenance", "maintenance", own_taint_key, "for a Maintenance", "Waiting", Requester::Lifeboat},
    {"Fenced", "fenced", own_taint_key, "as its machine is off", "Waiting", Requester::Person, true},
});
constexpr auto notice_kind_names = names_in(notice_traits);

constexpr const NoticeTraits& traits_of(NoticeKind kind) { return notice_traits.at(std::to_underlying(kind)); }
constexpr std::string_view name_of(NoticeKind kind) { return traits_of(kind).name; }
constexpr std::optional<NoticeKind> parse_notice_kind(std::string_view name) {
  return parse_in<NoticeKind>(notice_kind_names, name);
}
constexpr bool concerns_own_step(NoticeKind kind) { return traits_of(kind).concerns_own_step; }
// Whether a source reports it again if it is lost, as a cloud or a platform does.
constexpr bool is_reported_again(NoticeKind kind) { return traits_of(kind).requester <= Requester::Platform; }

// From weakest to strongest. `None` means that no evacuator has looked at the notice yet.
enum class Action : std::uint8_t { None, Report, Cordon, Drain };

constexpr auto action_names = std::to_array<std::string_view>({"", "Report", "Cordon", "Drain"});

// The sources that do something more once the drain for their notice is done.
namespace source_name {
constexpr std::string_view command = "cli";
constexpr std::string_view queue = "aws-queue";
constexpr std::string_view machine_deletion = "machine-api";
constexpr std::string_view node_deletion = "node-deletion";
constexpr std::string_view repair = "repair";
constexpr std::string_view maintenance = "maintenance";
}  // namespace source_name

// Why a notice ended. Stored as text, since a later release may know more reasons.
namespace ending {
constexpr std::string_view cancelled = "Cancelled";
constexpr std::string_view withdrawn = "Withdrawn";
constexpr std::string_view expired = "Expired";
constexpr std::string_view rebooted = "Rebooted";
constexpr std::string_view survived = "Survived";
constexpr std::string_view returned = "Returned";
constexpr std::string_view recovered = "Recovered";
}  // namespace ending

// A lifecycle hook, which holds the machine until it is completed. It never names the machine.
struct Hook {
  std::string group;
  std::string name;
  std::string token;
  std::optional<Seconds> timeout;  // How long it lasts without a heartbeat, and
  std::optional<Seconds> limit;    // how long with any number of them.
  std::optional<Time> heartbeat;   // The last that was accepted.
  std::optional<Time> ends;        // When it runs out with no further heartbeat, or when it was closed.
  std::string outcome;

  [[nodiscard]] bool is_open() const { return !name.empty() && outcome.empty(); }
  bool operator==(const Hook&) const = default;
};

// One cause for a node to go away. docs/notices.md describes each field as it is stored.
struct Notice {
  std::string name;
  NoticeKind kind = NoticeKind::Manual;
  std::string source;
  std::string id;
  std::string code;      // The cloud's name for the event.
  std::string provider;  // Who owns the machine, for a repair or a deletion.
  std::string instance;  // From the queue, for a Node that has no providerID.
  std::string group;     // The instance's Auto Scaling group, if EC2 was asked.
  std::string description;
  Time seen;
  std::optional<Time> issued;
  std::optional<Time> start;  // Of the event, which is not due before.
  std::optional<Time> deadline;
  std::optional<Time> soonest;  // When the machine may go already, if that is before the deadline. It is a guess.
  std::optional<Seconds> shutdown_time;  // How long the machine has once its node says that it is shutting down.
  std::optional<Seconds> timeout;        // A deadline from `start`, or else from `drain_began`.
  std::optional<Time> drain_began;
  std::optional<Time> window_end;    // The latest time of a scheduled event.
  std::optional<Time> machine_gone;  // When its provider no longer knew a deleted machine.
  std::optional<Time> expiry;
  std::optional<Seconds> pod_grace;
  std::optional<Seconds> skip_wait;  // A pod that is this long past its deletion time counts as gone.
  std::optional<bool> replace_first;
  bool make_room = false;
  bool skips_eviction = false;  // A person wants the pods deleted, whatever their budgets say.
  Consent consent;              // For a Manual, Repair or Maintenance one.
  bool only_reboots = false;    // The node comes back as it was, so a pod that cannot be moved may stay.
  bool ignores_pause = false;
  std::optional<Duration> settle_timeout;
  bool is_paced = false;  // A Manual one that waits for its turn.
  std::string batch;      // Shared by the nodes of one `lifeboat drain`, which stop together.
  // The limit that a person has stated, and the labels that name the groups which it is for.
  std::optional<Share> max_concurrent;
  std::vector<std::string> group_labels;
  bool cordon_only = false;  // A Repair or Maintenance one whose step asks for no more.

  bool harmless = false;
  bool listed = false;
  bool lasts_while_listed = false;  // Its source's list is up to date, and the event can take more than one reboot.
  std::string boot_id;
  Hook hook;
  Action action = Action::None;   // The strongest that has been taken for it.
  std::optional<Hold> hold;       // Why its drain waits for its turn, or is paused.
  std::optional<Time> paused_at;  // Its drain had begun, and its clock stands still.
  std::optional<Time> webhook_sent;
  std::string webhook_by;  // The one process that is to post it, where several may have the node.
  std::optional<Time> done;
  std::string done_reason;
  Boxed<DrainHistory> history;  // Of an evacuation that is over, for a controller that did not see it end.
  // The annotation as it was read, so that fields unknown to this release survive a rewrite.
  std::string stored;

  [[nodiscard]] bool is_active() const { return !done; }
  // The time after which its event can no longer be under way, where that is known.
  [[nodiscard]] std::optional<Time> over_by() const { return std::max({window_end, hook.ends, machine_gone}); }
  void end(std::string_view reason, Time now) {
    done = now;
    done_reason = reason;
  }
  bool operator==(const Notice&) const = default;
};

// Beyond this, ended notices are dropped early, and no more are read: all of a Node's annotations share 256 KiB.
constexpr std::size_t max_notices_per_node = 64;

// Every process that sees the event gets this name. It is valid in an annotation key or a taint value.
std::string notice_name(NoticeKind kind, std::string_view source, std::string_view id);

// The description, or failing that the kind.
std::string describe(const Notice& notice);

}  // namespace lifeboat

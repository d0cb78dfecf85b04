#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/boxed.hpp"
#include "core/base/time.hpp"
#include "core/model/labels.hpp"

// A Pod as Lifeboat sees it. A storm holds tens of thousands, so it keeps only what a decision reads.
namespace lifeboat {

using Labels = std::map<std::string, std::string, std::less<>>;

struct Deletion {
  Time due;
  Seconds grace{};

  bool operator==(const Deletion&) const = default;
};

// Whoever can make a pod can give it a megabyte of labels. Real ones have a few hundred bytes.
constexpr std::size_t max_label_bytes = 4096;

constexpr std::string_view hash_label = "pod-template-hash";

// What replace-first has recorded on a pod. docs/notices.md describes each field as it is stored.
struct Detachment {
  std::string hash;
  std::string replica_set;
  std::string replica_set_uid;
  Time since;
  std::int64_t ready_to_keep = 1;

  bool operator==(const Detachment&) const = default;
};

// What the scheduler has said of a pod that it cannot place, and for which it has preempted no other.
enum class Unschedulable : std::uint8_t { No, LacksRoom, ByAntiAffinity, Pinned };

// The few fields of a Pod that Lifeboat reads.
struct Pod {
  std::string namespace_name;
  std::string name;
  std::string uid;
  std::string resource_version;
  LabelSet labels;
  Labels annotations;  // Only those for which is_drain_annotation() holds.
  std::string node_name;
  std::string owner_api_version;
  std::string owner_kind;
  std::string owner_name;
  std::string owner_uid;
  std::string priority_class;
  std::string gang;         // "key=value", which it shares with the pods that stop and start with it.
  std::string why_unready;  // Completes "The pod ...", if the scheduler or the kubelet has said.
  std::optional<Time> started;
  std::optional<Time> ready_since;
  Time created;
  Seconds grace{30};
  std::optional<Deletion> deletion;
  Boxed<Detachment> detachment;
  std::vector<std::string> claims;
  bool from_daemon_set = false;
  bool has_empty_dir = false;
  bool has_local_data = false;    // An emptyDir on disk, which its owner has not said that it can spare.
  bool is_safe_to_evict = false;  // Its owner says that nothing is lost with it.
  bool mirror = false;
  bool ready = false;
  bool pending = false;
  bool finished = false;
  bool has_more_labels = false;  // Than `labels` has room for, so a selector cannot be judged.
  bool tolerates_cordon = false;
  bool never_started = false;  // None of its containers has run.
  Unschedulable unschedulable = Unschedulable::No;

  [[nodiscard]] std::string full_name() const { return namespace_name + "/" + name; }
  [[nodiscard]] bool is_living() const { return !deletion && !finished; }
  [[nodiscard]] bool is_serving() const { return ready && is_living(); }
  [[nodiscard]] Time ready_time() const { return ready_since.value_or(started.value_or(created)); }
  [[nodiscard]] bool is_detached() const { return detachment && !labels.contains(hash_label); }
  // Nothing would re-create it. One that has been detached gets its ReplicaSet back.
  [[nodiscard]] bool is_unmanaged() const { return owner_kind.empty() && !detachment; }
  bool operator==(const Pod&) const = default;
};

// The annotations by which a pod says how it is to be drained.
namespace drain_annotation {
constexpr std::string_view drain = "lifeboat.sh/drain";
constexpr std::string_view order = "lifeboat.sh/drain-order";
constexpr std::string_view cluster_api = "cluster.x-k8s.io/drain";
constexpr std::string_view karpenter = "karpenter.sh/do-not-disrupt";
constexpr std::string_view leave_by = "lifeboat.sh/leave-by";  // This one is ours to write.
}  // namespace drain_annotation

constexpr bool is_drain_annotation(std::string_view key) {
  using namespace drain_annotation;
  return key == drain || key == order || key == cluster_api || key == karpenter || key == leave_by;
}

}  // namespace lifeboat

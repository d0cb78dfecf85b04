#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/time.hpp"
#include "core/model/policy.hpp"

namespace lifeboat {

using Labels = std::map<std::string, std::string, std::less<>>;

struct Deletion {
  Time due;
  Seconds grace{};
};

constexpr std::string_view hash_label = "pod-template-hash";

// What replace-first has recorded on a pod. docs/notices.md describes each field as it is stored.
struct Detachment {
  std::string hash;
  std::string replica_set;
  std::string replica_set_uid;
  Time since;
  std::int64_t ready_to_keep = 1;
};

// The few fields of a Pod that Lifeboat reads.
struct Pod {
  std::string namespace_name;
  std::string name;
  std::string uid;
  std::string resource_version;
  Labels labels;
  Labels annotations;  // Only those for which is_drain_annotation() holds.
  std::string node_name;
  std::string owner_kind;
  std::string owner_name;
  std::string owner_uid;
  std::string priority_class;
  std::optional<Time> started;
  std::optional<Time> ready_since;
  Time created;
  Seconds grace{30};
  std::optional<Deletion> deletion;
  std::optional<Detachment> detachment;
  std::vector<std::string> claims;
  bool from_daemon_set = false;
  bool has_local_data = false;
  bool mirror = false;
  bool ready = false;
  bool pending = false;
  bool finished = false;

  [[nodiscard]] std::string full_name() const { return namespace_name + "/" + name; }
  [[nodiscard]] bool is_detached() const { return detachment && !labels.contains(hash_label); }
};

enum class Treatment : std::uint8_t { Evict, Wait, Stay };

// How a drain deals with one pod.
struct Handling {
  Treatment treatment = Treatment::Evict;
  std::int64_t order = 0;
  bool replace_first = false;
  // The annotation or label that asked for Wait, and when it stops asking.
  std::string wait_reason;
  std::optional<Time> wait_until;
  // What is wrong with the pod's annotations, if anything.
  std::string mistake;
};

bool is_own_pod(const Pod& pod, const Policy& policy);
bool is_drain_annotation(std::string_view key);
Handling handling_of(const Pod& pod, const Policy& policy);

}  // namespace lifeboat

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/model/labels.hpp"

// What kube-scheduler's default filters go by. The replicas of a workload have equal values, so a large cluster needs
// few of them.
namespace lifeboat {

// By name. CPU is in thousandths, and the others in whole units.
using Resources = std::map<std::string, std::int64_t, std::less<>>;

// A node's limit on the volumes of one CSI driver counts as a resource of this prefix, and a missing one as no limit.
constexpr std::string_view volumes_prefix = "attachable-volumes-csi-";
// A node's name counts as a label of this key, which no real one can have.
constexpr std::string_view node_name_key = "/name";
constexpr std::string_view hostname_label = "kubernetes.io/hostname";

// A node must match one of them.
using NodeTerms = std::vector<std::vector<Requirement>>;

struct Toleration {
  std::string key;                   // Empty for any.
  std::optional<std::string> value;  // Unset for any.
  std::string effect;                // Empty for any.

  auto operator<=>(const Toleration&) const = default;
};

struct NodeFilter {
  std::vector<NodeTerms> all_of;
  std::vector<Toleration> tolerations;

  auto operator<=>(const NodeFilter&) const = default;
};

struct PodSet {
  std::optional<std::vector<Requirement>> selector;  // Without one it is empty.
  // A pod must be in one of these, or in one that this selects.
  std::vector<std::string> namespaces;
  std::optional<std::vector<Requirement>> namespace_selector;

  auto operator<=>(const PodSet&) const = default;
};

struct PodTerm {
  PodSet pods;
  std::string topology_key;

  auto operator<=>(const PodTerm&) const = default;
};

struct Spread {
  PodTerm term;
  std::int64_t max_skew = 1;
  std::int64_t min_domains = 1;
  bool honours_affinity = true;
  bool honours_taints = false;

  auto operator<=>(const Spread&) const = default;
};

struct HostPort {
  std::int64_t port = 0;
  std::string protocol;
  std::string address;  // Empty for all.

  auto operator<=>(const HostPort&) const = default;
};

// Only what is required. What a pod merely prefers never keeps it off a node.
struct PodNeeds {
  Resources requests;
  Resources limits;  // Only a quota goes by them.
  NodeFilter nodes;
  std::vector<NodeTerms> volumes;  // Where its PersistentVolumes can be used.
  std::vector<PodTerm> affinity;
  std::vector<PodTerm> anti_affinity;
  std::vector<Spread> spreads;
  std::vector<HostPort> ports;
  std::int64_t priority = 0;
  bool may_preempt = true;
  std::string unjudged;  // A constraint that none of this stands for, if it has one.

  [[nodiscard]] bool selects_namespaces() const;  // By more than their names.
  auto operator<=>(const PodNeeds&) const = default;
};

// A PersistentVolume.
struct VolumeNeeds {
  std::vector<NodeTerms> all_of;
  std::string driver;  // If it is a CSI volume.
};

// Whether no other node can ever match, be it one that does not exist yet.
bool is_pinned(const std::vector<NodeTerms>& all_of, const std::string& node_name, const LabelSet& node_labels);

// "2.5 CPUs, 3.0 GiB of memory".
std::string describe(const Resources& resources);

}  // namespace lifeboat

#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/find.hpp"
#include "core/model/labels.hpp"
#include "core/model/selector.hpp"

// Says how to drain pods whose owners cannot annotate them. Each kind of object that holds such rules is read into
// these, and they are stored with the terms, so that no other evacuator needs those objects.
namespace lifeboat {

constexpr std::string_view namespace_name_label = "kubernetes.io/metadata.name";

enum class Behavior : std::uint8_t { Evict, Skip, Wait, ReplaceFirst };
constexpr auto behavior_names = std::to_array<std::string_view>({"Evict", "Skip", "Wait", "ReplaceFirst"});

struct PodRule {
  enum class Source : std::uint8_t { DrainRule, Platform };

  std::string origin;  // For people: "MachineDrainRule storage".
  std::vector<Requirement> pods;
  std::vector<Requirement> namespaces;  // In the terms, each is about namespace_name_label.
  Behavior behavior = Behavior::Evict;
  std::optional<std::int64_t> order;

  Source source = Source::Platform;

  [[nodiscard]] bool needs_namespace_labels() const;
  bool operator==(const PodRule&) const = default;
};

// All the rules from one source, which can be too long to copy for each node. They hold until the loop next runs.
using PodRuleList = std::vector<const PodRule*>;

inline std::optional<PodRuleList> list_of(const std::optional<std::vector<PodRule>>& rules) {
  return rules ? std::optional(collect(*rules, [](const PodRule& each) { return &each; })) : std::nullopt;
}

using NamespaceLabels = std::map<std::string, LabelSet, std::less<>>;

// The rule as the terms store it: a drain knows only the names of namespaces.
PodRule with_namespace_names(PodRule rule, const NamespaceLabels& namespaces);

}  // namespace lifeboat

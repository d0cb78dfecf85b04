#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/selector.hpp"

// Says how to drain pods whose owners cannot annotate them. Each kind of object that holds such rules is read into
// these, and they are stored with the terms, so that no other evacuator needs those objects.
namespace lifeboat {

constexpr std::string_view namespace_name_label = "kubernetes.io/metadata.name";

enum class Behavior : std::uint8_t { Evict, Skip, Wait };
constexpr auto behavior_names = std::to_array<std::string_view>({"Evict", "Skip", "Wait"});

struct PodRule {
  std::string origin;  // For people: "MachineDrainRule storage".
  std::vector<Requirement> pods;
  std::vector<Requirement> namespaces;  // In the terms, each is about namespace_name_label.
  Behavior behavior = Behavior::Evict;
  std::int64_t order = 0;

  bool operator==(const PodRule&) const = default;
};

}  // namespace lifeboat

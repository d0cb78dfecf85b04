#pragma once

#include <cstdint>
#include <string>

#include "core/base/enum_names.hpp"

// Several processes can see one node: an agent, the controllers of two installs, a person's command. What one of them
// stores says who it is, so that the others can leave its work alone and can find out whether it still lives.
namespace lifeboat {

enum class Role : std::uint8_t { Controller, Agent, Command };

constexpr auto role_names = std::to_array<std::string_view>({"controller", "agent", "command"});

struct EvacuatorId {
  Role role = Role::Controller;
  // It outlasts restarts and changes of leader: "namespace/lease" for a controller, "namespace/daemon-set" for an
  // agent, and the user for a command.
  std::string name;
  bool holds_lease = false;  // The Lease of that name shows whether it lives.

  [[nodiscard]] bool is(const EvacuatorId& other) const { return role == other.role && name == other.name; }
  // "controller lifeboat/lifeboat".
  [[nodiscard]] std::string text() const {
    return std::string(name_in(role_names, role)) + (name.empty() ? "" : " " + name);
  }
  bool operator==(const EvacuatorId&) const = default;
};

// What an evacuator's Lease says. Without one, or without the right to read it, nobody can tell.
enum class Liveness : std::uint8_t { Unknown, Alive, Gone };

}  // namespace lifeboat

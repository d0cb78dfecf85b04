#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "sources/queue/messages.hpp"
#include "sources/queue/settings.hpp"

// The decisions about one lifecycle hook.
namespace lifeboat::queue {

namespace outcome {
constexpr std::string_view completed = "Completed";
constexpr std::string_view lapsed = "Lapsed";  // It timed out, or somebody else completed it.
}  // namespace outcome

enum class Heartbeats : std::uint8_t { Working, Failing, Denied };

struct HookState {
  Event event;
  Heartbeats heartbeats = Heartbeats::Working;
  // Since when nothing has stood in the way of completing it.
  std::optional<Time> free_since;
  bool notice_has_ended = false;
  // After a failure, each kind of call pauses until then.
  Time describe_at;
  Time heartbeat_at;
  Time complete_at;
};

enum class HookStep : std::uint8_t { Wait, Describe, Heartbeat, Complete, GiveUp };

HookStep next_hook_step(const HookState& state, const Settings& settings, RequeueClock& clock);

// Whether --heartbeat-until allows no further one.
bool have_heartbeats_ended(const HookState& state, const Settings& settings, RequeueClock& clock);

// Sets the drain's deadline: when the hook runs out, counting the heartbeats that can be expected.
void set_hook_deadline(HookState& state, const Settings& settings, RequeueClock& clock);

// From here on the machine has `grace` at most.
void close_hook(Notice& notice, std::string_view how, Seconds grace, Time now);

}  // namespace lifeboat::queue

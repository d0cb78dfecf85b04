#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/time.hpp"
#include "core/model/share.hpp"

// The option table sets these, and cli/ reads them.
namespace lifeboat::app {

enum class Format : std::uint8_t { Text, Wide, Json };

// What only a person's commands take.
struct CommandSettings {
  std::string program = "lifeboat";  // Or "kubectl lifeboat".
  std::vector<std::string> nodes;
  std::string selector;
  Format format = Format::Text;
  bool watch = false;
  std::optional<Duration> deadline;
  std::optional<Duration> notice;
  Duration timeout{};
  bool fail_on_risk = false;
  bool evicts_unmanaged = true;
  bool ignores_daemon_sets = true;
  bool deletes_local_data = true;
  bool skips_eviction = false;
  bool asks_server = false;  // In a dry run.
  std::optional<Duration> since;
  std::string pause_reason;
  std::optional<Duration> pause_length;
  std::string boot_id;
  Share max_unavailable;
};

}  // namespace lifeboat::app

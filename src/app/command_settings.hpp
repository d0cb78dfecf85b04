#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/time.hpp"
#include "core/model/notice.hpp"
#include "core/model/share.hpp"

// The option table sets these, and cli/ reads them.
namespace lifeboat::app {

enum class Format : std::uint8_t { Text, Wide, Json };

// What only a person's commands take.
struct CommandSettings {
  std::string program = "lifeboat";  // Or "kubectl lifeboat".
  std::vector<std::string> nodes;
  std::vector<std::string> workloads;  // For `plan`: "deployment/cart".
  std::string selector;
  Format format = Format::Text;
  bool watch = false;
  std::optional<Duration> deadline;
  std::optional<Duration> notice;
  Duration timeout{};
  bool fail_on_risk = false;
  Consent consent;
  bool is_forced = false;  // For reboot.
  bool ignores_pause = false;
  bool ignores_daemon_sets = true;

  bool skips_eviction = false;
  bool asks_server = false;  // In a dry run.
  std::optional<Duration> since;
  std::vector<std::string> pauses;  // For resume.
  bool lifts_all = false;
  std::string uninstalled;  // For cleanup: the name of the Deployment that must be gone.
  std::string reason;
  bool detaches = false;
  bool has_group_labels = false;  // --node-group-label was typed.
  std::optional<Duration> pause_length;
  std::string boot_id;
  Share max_unavailable;
};

}  // namespace lifeboat::app

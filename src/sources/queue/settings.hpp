#pragma once

#include <optional>
#include <string>

#include "core/base/time.hpp"

namespace lifeboat::queue {

// The defaults are in the option table.
struct Settings {
  std::string url;
  Seconds visibility{};
  int most_polls = 8;  // At a time, while there is a backlog.
  bool check_tag = false;
  std::string managed_tag;
  Duration unknown_node_wait{};
  bool deletes_foreign = false;
  std::optional<Seconds> heartbeat_interval;
  std::optional<Seconds> heartbeat_until;
  std::optional<Seconds> completion_delay;
};

}  // namespace lifeboat::queue

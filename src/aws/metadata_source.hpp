#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "aws/metadata_client.hpp"
#include "aws/metadata_notices.hpp"
#include "core/announcements.hpp"
#include "core/policy.hpp"

namespace lifeboat::aws {

// Polls the notice items of EC2 instance metadata, each at its own pace, so that one that fails delays no other.
class MetadataSource : Pinned {
 public:
  struct Outputs {
    std::function<void(Listing)> on_listing;
    std::function<void()> on_failure;
    // An item has been unreadable for a while.
    std::function<void(const Announcement&)> on_blind;
  };

  MetadataSource(Loop& loop, std::shared_ptr<net::HttpClient> http, const Log& log, const Policy& policy,
                 Outputs outputs);

  // Whether a notice would be seen now.
  [[nodiscard]] Result<> health() const;

 private:
  struct Item {
    std::string path;
    std::string source;
    Duration interval;
    Reading (*read)(std::string_view, Time);
  };
  struct Poller {
    Item item;
    Trouble trouble;
    std::optional<Instant> last_success;
    std::optional<Instant> failing_since;
    bool announced_blind = false;
    std::vector<std::string> ids;
    Instant ids_unchanged_since;
  };

  void start(Item item, const Log& log);
  Task<> poll_forever(Poller& poller);
  Task<Result<>> poll(Poller& poller);
  void note_failure(Poller& poller, const Error& error);

  Loop& loop_;
  MetadataClient client_;
  Outputs outputs_;
  std::list<Poller> pollers_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::aws

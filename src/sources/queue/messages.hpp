#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/notice.hpp"

// What the bodies of the queue's messages mean.
namespace lifeboat::queue {

constexpr std::string_view notice_source = source_name::queue;
constexpr std::size_t max_events_in_message = 1000;

// What a message says of one instance.
struct Event {
  std::string instance;
  // For a launch, it only carries the hook: nothing is put on the Node.
  Notice notice;
  bool is_launch = false;
  // The instance is on its way into a warm pool, or out of one to its end, and is not meant to be a Node.
  bool is_warm = false;

  [[nodiscard]] bool has_hook() const { return !notice.hook.name.empty(); }
};

// Why a message leads to no notice.
enum class Discard : std::uint8_t { Irrelevant, Unknown, Unreadable, Foreign, Unmanaged, Outdated };

struct Content {
  std::vector<Event> events;
  // A closed Health event: it is over for every node, whichever instances the message lists.
  std::optional<Notice> closure;
  // If there is neither, why.
  Discard discard = Discard::Irrelevant;
  std::string about;
};

// `grace` is --node-termination-grace-period.
Content read_message(std::string_view body, Time now, Seconds grace);

bool is_valid(const Hook& hook);

// The notice that stands for a lifecycle hook, the same however the hook was announced.
Notice hook_notice(std::string_view instance, Hook hook, Time issued);

}  // namespace lifeboat::queue

#include "sources/sentinel/sentinel.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "runtime/files.hpp"
#include "store/node_patch.hpp"

namespace lifeboat::sentinel {
namespace {

constexpr std::string_view condition_type = "RebootRequired";
constexpr Duration time_between_looks = 2s;

// How long a file has gone unmodified. Its age is read from the wall clock once for each modification, and then counted
// on the monotonic one.
class FileAge {
 public:
  explicit FileAge(const Loop& loop) : loop_(loop) {}

  Instant::duration of(const struct stat& file) {
    const Time modified{Seconds{file.st_mtim.tv_sec} + Duration{file.st_mtim.tv_nsec / 1'000'000}};
    if (modified_ != modified) {
      modified_ = modified;
      since_ = loop_.now() - std::clamp<Duration>(loop_.wall_time() - modified, 0s, longest_duration);
    }
    return loop_.now() - since_;
  }

 private:
  const Loop& loop_;
  std::optional<Time> modified_;
  Instant since_;
};

Condition look_at(const std::string& path, FileAge& age, Duration delay, Time now) {
  Condition condition{.type = std::string(condition_type), .status = "False", .heartbeat = now, .transition = now};
  // A link's target is on the host, where it may not be visible from here.
  if (struct stat file{}; ::lstat(path.c_str(), &file) == 0) {
    if (age.of(file) >= delay) {
      condition.status = "True";
      condition.reason = "SentinelPresent";
    } else {
      condition.reason = "SentinelRecent";
      condition.message = fmt::format("It counts once it has gone unmodified for {}", format_duration(delay));
    }
  } else if (errno == ENOENT || errno == ENOTDIR) {
    condition.reason = "NoSentinel";
  } else {
    condition.status = "Unknown";
    condition.reason = "SentinelUnreadable";
    condition.message = fmt::format("Looking for {}: {}", path, errno_text());
  }
  return condition;
}

}  // namespace

Task<> keep_condition(const engine::Services& services, Log log, std::string node_name, std::string path,
                      Duration delay) {
  FileAge age(services.loop);
  FailureLog failures(services.loop, log, "set the condition RebootRequired");
  for (;; co_await services.loop.sleep(time_between_looks)) {
    const Node* node = services.nodes.find(node_name);
    const Condition wanted = look_at(path, age, delay, std::chrono::floor<Seconds>(services.client.now()));
    if (node == nullptr ||
        std::ranges::any_of(node->health,
                            [&](const HealthCondition& each) {
                              return each.type == wanted.type && each.status == wanted.status &&
                                     each.reason == wanted.reason;
                            }) ||
        !services.effects.permit("set the condition RebootRequired", {{"status", wanted.status}})) {
      continue;
    }
    const auto reply =
        co_await services.client.call(*store::patch_conditions({.name = node_name}, {.conditions = {wanted}}));
    if (failures.note(reply)) {
      services.nodes.update_from_response(JsonView(*reply));
      log.info("Set the condition RebootRequired", {{"status", wanted.status}});
    }
  }
}

}  // namespace lifeboat::sentinel

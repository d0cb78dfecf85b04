#include "sources/sentinel/sentinel.hpp"

#include <algorithm>
#include <filesystem>

#include "store/node_patch.hpp"

namespace lifeboat::sentinel {
namespace {

constexpr std::string_view condition_type = "RebootRequired";
constexpr Duration time_between_looks = 2s;

Condition look_at(const std::string& path, Time now) {
  Condition condition{.type = std::string(condition_type), .heartbeat = now, .transition = now};
  std::error_code error;
  // A link's target is on the host, where it may not be visible from here.
  const auto type = std::filesystem::symlink_status(path, error).type();
  if (type == std::filesystem::file_type::not_found) {
    condition.status = "False";
    condition.reason = "NoSentinel";
  } else if (error) {
    condition.status = "Unknown";
    condition.reason = "SentinelUnreadable";
    condition.message = fmt::format("Looking for {}: {}", path, error.message());
  } else {
    condition.status = "True";
    condition.reason = "SentinelPresent";
  }
  return condition;
}

}  // namespace

Task<> keep_condition(const engine::Services& services, Log log, std::string node_name, std::string path) {
  FailureLog failures(services.loop, log, "set the condition RebootRequired");
  for (;; co_await services.loop.sleep(time_between_looks)) {
    const Node* node = services.nodes.find(node_name);
    const Condition wanted = look_at(path, std::chrono::floor<Seconds>(services.client.now()));
    if (node == nullptr ||
        std::ranges::any_of(
            node->health,
            [&](const HealthCondition& each) { return each.type == wanted.type && each.status == wanted.status; }) ||
        !services.effects.permit("set the condition RebootRequired", {{"status", wanted.status}})) {
      continue;
    }
    const auto reply =
        co_await services.client.call(*store::patch_conditions({.name = node_name}, {.conditions = {wanted}}));
    if (reply) {
      failures.resolve();
      services.nodes.absorb(JsonView(*reply));
      log.info("Set the condition RebootRequired", {{"status", wanted.status}});
    } else {
      failures.report(reply.error().text());
    }
  }
}

}  // namespace lifeboat::sentinel

#include "clouds/aws/auto_scaling.hpp"

#include <algorithm>
#include <utility>

#include "core/base/text.hpp"

namespace lifeboat::aws {
namespace {

constexpr Seconds longest_hook = 48h;

Task<Answer<>> act_on_hook(Client& client, Call call, std::string instance, Hook hook, Form form) {
  form.emplace_back("AutoScalingGroupName", hook.group);
  form.emplace_back("LifecycleHookName", hook.name);
  form.emplace_back("InstanceId", instance);
  if (!hook.token.empty()) {
    form.emplace_back("LifecycleActionToken", hook.token);
  }
  call.service = Service::AutoScaling;
  call.attempts = 1;
  const auto reply = co_await client.query(std::move(call), std::move(form));
  co_return reply ? Answer<>() : std::unexpected(reply.error());
}

}  // namespace

Task<Answer<std::map<std::string, HookTimes>>> describe_hooks(Client& client, std::string group) {
  const auto reply = co_await client.query({.service = Service::AutoScaling,
                                            .action = "DescribeLifecycleHooks",
                                            .feature = "a hook's drain gets only --node-termination-grace-period"},
                                           {{"AutoScalingGroupName", group}});
  CO_RETURN_IF_ERROR(reply);
  std::map<std::string, HookTimes> hooks;
  for (const pugi::xml_node hook :
       (*reply)->document_element().first_element_by_path("DescribeLifecycleHooksResult/LifecycleHooks")) {
    const Seconds timeout{parse_integer(text_at(hook, "HeartbeatTimeout")).value_or(0)};
    if (timeout <= 0s || timeout > longest_hook) {
      continue;
    }
    const Seconds most = std::min(timeout * 100, longest_hook);
    const Seconds stated{parse_integer(text_at(hook, "GlobalTimeout")).value_or(most.count())};
    hooks[text_at(hook, "LifecycleHookName")] = {
        .timeout = timeout,
        .limit = std::clamp(stated, timeout, most),
        .is_launch = text_at(hook, "LifecycleTransition").ends_with("LAUNCHING")};
  }
  co_return hooks;
}

Task<Answer<GroupCapacity>> describe_capacity(Client& client, std::string group) {
  const auto reply = co_await client.query({.service = Service::AutoScaling,
                                            .action = "DescribeAutoScalingGroups",
                                            .feature = "a Maintenance waits for a replacement even after a scale-down"},
                                           {{"AutoScalingGroupNames.member.1", group}});
  CO_RETURN_IF_ERROR(reply);
  const auto count_at = [](pugi::xml_node parent, const char* name, std::int64_t otherwise) {
    return static_cast<std::size_t>(
        std::max<std::int64_t>(parse_integer(text_at(parent, name)).value_or(otherwise), 0));
  };
  const pugi::xml_node found =
      (*reply)->document_element().first_element_by_path("DescribeAutoScalingGroupsResult/AutoScalingGroups/member");
  GroupCapacity capacity{.desired = count_at(found, "DesiredCapacity", 0)};
  for (const pugi::xml_node instance : found.child("Instances")) {
    if (const std::string state = text_at(instance, "LifecycleState");
        state == "InService" || state.starts_with("Pending")) {
      capacity.weights[text_at(instance, "InstanceId")] = count_at(instance, "WeightedCapacity", 1);
    }
  }
  co_return capacity;
}

Task<Answer<>> record_heartbeat(Client& client, std::string instance, Hook hook) {
  return act_on_hook(client,
                     {.action = "RecordLifecycleActionHeartbeat", .feature = "a hook's drain gets only one timeout"},
                     std::move(instance), std::move(hook), {});
}

Task<Answer<>> complete_hook(Client& client, std::string instance, Hook hook) {
  return act_on_hook(client, {.action = "CompleteLifecycleAction", .feature = "hooks are left to time out"},
                     std::move(instance), std::move(hook), {{"LifecycleActionResult", "CONTINUE"}});
}

Task<Answer<>> replace_in_group(Client& client, std::string instance) {
  const auto reply = co_await client.query({.service = Service::AutoScaling,
                                            .action = "TerminateInstanceInAutoScalingGroup",
                                            .feature = "a group's instances are not ended"},
                                           {{"InstanceId", instance}, {"ShouldDecrementDesiredCapacity", "false"}});
  co_return reply ? Answer<>() : std::unexpected(reply.error());
}

}  // namespace lifeboat::aws

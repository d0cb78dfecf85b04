#include "aws_api.hpp"

#include <fmt/core.h>

#include <ranges>

namespace lifeboat::simulation {

net::Response aws_error(int status, std::string_view code, std::string_view message) {
  return {.status = status,
          .body = fmt::format("<ErrorResponse><Error><Code>{}</Code><Message>{}</Message></Error></ErrorResponse>",
                              code, message)};
}

net::Response AwsApi::read_metadata(const Instance& instance, const std::string& path) {
  constexpr std::string_view root = "/latest/meta-data/";
  if (!path.starts_with(root)) {
    return {.status = 200, .body = "token"};
  }
  const auto found = instance.metadata.find(path.substr(root.size()));
  return found == instance.metadata.end() ? net::Response{.status = 404}
                                          : net::Response{.status = 200, .body = found->second};
}

void AwsApi::serve(const std::shared_ptr<Exchange>& exchange) {
  if (exchange->request.body.starts_with('{')) {
    cloud_->queue.serve(exchange);
    return;
  }
  const Parameters form = parse_parameters(exchange->request.body);
  const std::string& action = form.at("Action");
  std::string content;
  if (action == "DescribeInstances") {
    content = describe_instances(form);
  } else if (action == "DescribeLifecycleHooks") {
    content = describe_hooks();
  } else if (action == "DescribeAutoScalingGroups") {
    content = describe_group();
  } else if (!action.contains("Lifecycle")) {
    end_instance(action, form);
  } else if (!act_on_hook(action, form)) {
    exchange->answer(aws_error(400, "ValidationError", "No active Lifecycle Action found"));
    return;
  }
  exchange->answer({.status = 200, .body = fmt::format("<{0}Response>{1}</{0}Response>", action, content)});
}

std::string AwsApi::describe_instances(const Parameters& form) const {
  std::string items;
  const auto group = form.find("Filter.1.Value.1");
  const auto is_asked_for = [&](const Instance& each) {
    return group != form.end() ? group->second == each.group
                               : std::ranges::count(form | std::views::values, each.id) > 0;
  };
  std::vector<const Instance*> all = {&cloud_->foreign};
  std::ranges::transform(cloud_->instances, std::back_inserter(all), [](const Instance& each) { return &each; });
  for (const Instance* instance : all) {
    if (is_asked_for(*instance)) {
      items += fmt::format(
          "<item><instanceId>{}</instanceId><instanceState><name>{}</name></instanceState><launchTime>{}</launchTime>"
          "<tagSet><item><key>aws-node-termination-handler/managed</key></item>{}</tagSet></item>",
          instance->id, instance->state, format_whole_seconds(instance->launched),
          scenario_->has_machines() || !instance->is_replaced
              ? ""
              : "<item><key>aws:autoscaling:groupName</key><value>" + instance->group + "</value></item>");
    }
  }
  return "<reservationSet><item><instancesSet>" + items + "</instancesSet></item></reservationSet>";
}

std::string AwsApi::describe_group() const {
  std::string members;
  int desired = 0;
  for (const Instance& each : cloud_->instances) {
    if (each.is_replaced && each.state != "terminated") {
      ++desired;
      members += fmt::format("<member><InstanceId>{}</InstanceId><LifecycleState>{}</LifecycleState></member>", each.id,
                             each.is_ending() || each.is_scaled_in ? "Terminating" : "InService");
    }
  }
  return fmt::format(
      "<DescribeAutoScalingGroupsResult><AutoScalingGroups><member><DesiredCapacity>{}</DesiredCapacity>"
      "<Instances>{}</Instances></member></AutoScalingGroups></DescribeAutoScalingGroupsResult>",
      desired, members);
}

std::string AwsApi::describe_hooks() const {
  const auto describe = [](std::string_view name, Seconds timeout) {
    return fmt::format(
        "<member><LifecycleHookName>{}</LifecycleHookName><HeartbeatTimeout>{}</HeartbeatTimeout>"
        "<GlobalTimeout>{}</GlobalTimeout><LifecycleTransition>{}</LifecycleTransition></member>",
        name, timeout.count(), OpenHook::limit.count(),
        name == "launch" ? "autoscaling:EC2_INSTANCE_LAUNCHING" : "autoscaling:EC2_INSTANCE_TERMINATING");
  };
  return "<DescribeLifecycleHooksResult><LifecycleHooks>" + describe("launch", 300s) +
         describe("terminate", scenario_->hook_timeout) + "</LifecycleHooks></DescribeLifecycleHooksResult>";
}

bool AwsApi::act_on_hook(const std::string& action, const Parameters& form) {
  if (form.at("InstanceId") == cloud_->foreign.id) {
    on_hook_completed(cloud_->foreign);
  }
  Instance* instance = cloud_->find(form.at("InstanceId"));
  if (instance == nullptr || !instance->hook || instance->hook->token != form.at("LifecycleActionToken")) {
    return false;
  }
  if (action == "CompleteLifecycleAction") {
    on_hook_completed(*instance);
    cloud_->close_hook(*instance);
  } else {
    instance->hook->renewed = timeline_->now();
  }
  return true;
}

void AwsApi::end_instance(const std::string& action, const Parameters& form) {
  Instance& instance = *cloud_->find(form.at(form.contains("InstanceId") ? "InstanceId" : "InstanceId.1"));
  on_instance_touched(instance, action != "RebootInstances");
  if (action == "RebootInstances") {
    cloud_->reboot(instance);
  } else if (action == "TerminateInstances") {
    cloud_->terminate(instance);
  } else {
    cloud_->scale_in(instance);
  }
}

}  // namespace lifeboat::simulation

#include "cli/check/findings.hpp"
#include "clouds/aws/auto_scaling.hpp"
#include "clouds/aws/ec2.hpp"
#include "clouds/aws/sqs.hpp"

namespace lifeboat::cli {
namespace {

constexpr std::string_view how_to_see =
    "run this with AWS credentials for the cluster's account, which may describe and get attributes";

Task<Finding> check_existence(aws::Client& client, std::string url) {
  const auto found = co_await aws::find_queue(client, url);
  if (!found && found.error().kind == aws::Failure::Kind::Absent) {
    co_return failure(fmt::format("there is no queue {}", url),
                      "correct queueURL, or make the queue with deploy/aws/queue.yaml");
  }
  co_return found ? Finding{.message = fmt::format("{} exists", url)}
                  : unknown("the queue cannot be looked at: " + found.error().message, std::string(how_to_see));
}

Task<Finding> check_hooks(aws::Client& client, const queue::Settings& settings, std::set<std::string> groups) {
  std::vector<std::string> lacking;
  for (const std::string& group : groups) {
    const auto hooks = co_await aws::describe_hooks(client, group);
    if (!hooks) {
      co_return unknown("the lifecycle hooks cannot be listed: " + hooks.error().message, std::string(how_to_see));
    }
    if (std::ranges::none_of(
            *hooks, [&](const auto& each) { return !each.second.is_launch && settings.owns_hook(each.first); })) {
      lacking.push_back(group);
    }
  }
  co_return lacking.empty()
      ? Finding{.message =
                    fmt::format("each of {} has a terminate hook", count_of(groups.size(), "Auto Scaling group"))}
      : failure(
            fmt::format("a scale-in does not wait for the drain in {}, for want of a terminate hook", some_of(lacking)),
            "aws autoscaling put-lifecycle-hook --auto-scaling-group-name GROUP --lifecycle-hook-name " +
                (settings.hook_names.empty() ? "lifeboat" : settings.hook_names.front()) +
                " --lifecycle-transition autoscaling:EC2_INSTANCE_TERMINATING --default-result CONTINUE");
}

Task<Findings> check_instances(aws::Client& client, const queue::Settings& settings, const std::vector<Node>& nodes) {
  const auto instances = co_await aws::running_instances(client);
  if (!instances) {
    co_return Findings{
        unknown("the instances cannot be listed: " + instances.error().message, std::string(how_to_see))};
  }
  std::map<std::string, const aws::Instance*> by_clue;
  for (const auto& [id, instance] : *instances) {
    by_clue[id] = &instance;
    std::ranges::for_each(instance.addresses,
                          [&by_clue, found = &instance](const std::string& each) { by_clue[each] = found; });
  }
  std::vector<std::string> untagged;
  std::set<std::string> groups;
  std::size_t matched = 0;
  for (const Node& node : nodes) {
    const auto clues = aws::clues_to_instance(node);
    const auto clue = std::ranges::find_if(clues, [&](const std::string& each) { return by_clue.contains(each); });
    if (clue == clues.end()) {
      continue;
    }
    ++matched;
    groups.insert(by_clue.at(*clue)->group());
    if (settings.check_tag && !by_clue.at(*clue)->tags.contains(settings.managed_tag)) {
      untagged.push_back(node.name);
    }
  }
  groups.erase("");
  if (matched == 0) {
    co_return Findings{
        unknown(fmt::format("no Node is an instance of this account in {}", client.region()), std::string(how_to_see))};
  }
  Findings findings;
  if (!untagged.empty()) {
    findings.push_back(
        failure(fmt::format("messages are ignored for {}, for want of the managed tag", some_of(untagged)),
                fmt::format("tag their instances, and their groups' launches, with {}", settings.managed_tag)));
  }
  findings.push_back(co_await check_hooks(client, settings, groups));
  co_return findings;
}

}  // namespace

// With the person's own AWS credentials. Whether the controller's work shows in its readiness.
Task<Findings> check_queue(Context& context, const Install& install) {
  const app::Settings& installed = install.settings(context);
  const auto url = net::parse_url(installed.queue.url);
  if (!url) {
    co_return Findings{{.message = "none is read, so nothing holds a scale-in back"}};
  }
  aws::Settings settings = context.all_settings.aws;
  if (!installed.aws.region.empty()) {
    settings.region = installed.aws.region;
  }
  const auto client = aws::Client::create({.loop = context.client.loop(),
                                           .network = context.network,
                                           .log = context.log.at_debug_level(),
                                           .metrics = context.client.metrics(),
                                           .environment = context.environment,
                                           .now = [&context] { return context.client.now(); },
                                           .may_act = [] { return true; }},
                                          settings, *url);
  if (!client) {
    co_return Findings{unknown("AWS cannot be asked: " + client.error().message, std::string(how_to_see))};
  }
  Findings findings = {co_await check_existence(**client, installed.queue.url)};
  append(findings, co_await check_instances(**client, installed.queue, install.nodes));
  co_return findings;
}

}  // namespace lifeboat::cli

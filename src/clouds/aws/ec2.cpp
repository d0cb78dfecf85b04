#include "clouds/aws/ec2.hpp"

#include <algorithm>
#include <utility>

#include "core/model/node.hpp"

namespace lifeboat::aws {
namespace {

constexpr int most_pages = 100;

Instance decode_instance(XmlView item) {
  Instance instance{.state = item["instanceState"]["name"].text(),
                    .launched = parse_rfc3339(item["launchTime"].text())};
  for (const XmlView tag : item["tagSet"].children()) {
    instance.tags.emplace(tag["key"].text(), tag["value"].text());
  }
  return instance;
}

Task<Answer<>> act_on_instance(Client& client, Call call, std::string id) {
  call.service = Service::Ec2;
  const auto reply = co_await client.query(std::move(call), {{"InstanceId.1", id}});
  co_return reply ? Answer<>() : std::unexpected(reply.error());
}

Task<Answer<std::map<std::string, Instance>>> describe_instances(Client& client, std::string filter,
                                                                 std::vector<std::string> values,
                                                                 std::string_view feature) {
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  // By filter, since with InstanceId one unknown instance fails the whole call.
  Form question = {{"MaxResults", "1000"}, {"Filter.1.Name", filter}};
  for (std::size_t index = 0; index < values.size(); ++index) {
    question.emplace_back(fmt::format("Filter.1.Value.{}", index + 1), values[index]);
  }
  const Call call{.service = Service::Ec2, .action = "DescribeInstances", .feature = feature};
  std::map<std::string, Instance> instances;
  Form form = question;
  for (int page = 0; page < most_pages; ++page) {
    const auto reply = co_await client.query(call, form);
    if (!reply) {
      co_return std::unexpected(reply.error());
    }
    for (const XmlView reservation : reply->root()["reservationSet"].children()) {
      for (const XmlView item : reservation["instancesSet"].children()) {
        instances.insert_or_assign(item["instanceId"].text(), decode_instance(item));
      }
    }
    const std::string next = reply->root()["nextToken"].text();
    if (next.empty()) {
      co_return instances;
    }
    form = question;
    form.emplace_back("NextToken", next);
  }
  co_return client.malformed(call, "does not end");
}

Task<std::vector<InstanceLookups::Found>> look_up(Client& client, std::string_view feature,
                                                  std::vector<std::string> ids) {
  const auto found = co_await describe_instances(client, "instance-id", ids, feature);
  std::vector<InstanceLookups::Found> answers;
  for (const std::string& id : ids) {
    if (!found) {
      answers.emplace_back(std::unexpected(found.error()));
    } else {
      answers.emplace_back(found->contains(id) ? std::optional(found->at(id)) : std::nullopt);
    }
  }
  co_return answers;
}

}  // namespace

bool is_instance_id(std::string_view text) {
  return text.starts_with("i-") && text.size() > 2 && text.size() <= 64 &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

std::string instance_of(std::string_view provider_id) {
  const std::string key = machine_key(provider_id);  // Kubernetes takes a bare ID for an AWS one too.
  return is_instance_id(key) ? key : "";
}

Task<Answer<>> terminate_instance(Client& client, std::string id) {
  return act_on_instance(client, {.action = "TerminateInstances", .feature = "instances outside a group are not ended"},
                         std::move(id));
}

Task<Answer<>> reboot_instance(Client& client, std::string id) {
  // Once: a reboot whose answer was lost must not be followed by another straight away.
  return act_on_instance(client,
                         {.action = "RebootInstances", .attempts = 1, .feature = "repairs stop at their Reboot step"},
                         std::move(id));
}

Task<Answer<std::vector<std::string>>> instances_tagged(Client& client, std::string key) {
  const auto found = co_await describe_instances(client, "tag-key", {key}, "the managed tag is not checked");
  if (!found) {
    co_return std::unexpected(found.error());
  }
  std::vector<std::string> ids;
  for (const auto& [id, instance] : *found) {
    if (instance.state != "terminated") {
      ids.push_back(id);
    }
  }
  co_return ids;
}

InstanceLookups::InstanceLookups(Client& client, std::string_view feature)
    : batcher_(client.loop(), {.size = ec2_batch_size, .in_flight = 2, .linger = 50ms},
               std::bind_front(look_up, std::ref(client), feature)) {}

}  // namespace lifeboat::aws

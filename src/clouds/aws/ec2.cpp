#include "clouds/aws/ec2.hpp"

#include <utility>

#include "core/base/text.hpp"

namespace lifeboat::aws {
namespace {

constexpr int max_pages = 100;

std::string first_label(std::string_view name) { return std::string(name.substr(0, name.find('.'))); }

Instance decode_instance(pugi::xml_node item) {
  Instance instance{.state = text_at(item, "instanceState/name"),
                    .launched = parse_rfc3339(text_at(item, "launchTime"))};
  for (const pugi::xml_node tag : item.first_element_by_path("tagSet")) {
    instance.tags.emplace(text_at(tag, "key"), text_at(tag, "value"));
  }
  for (const char* field : {"privateIpAddress", "privateDnsName", "ipv6Address"}) {
    if (const std::string address = text_at(item, field); !address.empty()) {
      instance.addresses.push_back(to_lower(address));
      if (address.starts_with("ip-")) {
        instance.addresses.push_back(first_label(to_lower(address)));
      }
    }
  }
  return instance;
}

Task<Answer<>> act_on_instance(Client& client, Call call, std::string id) {
  call.service = Service::Ec2;
  const auto reply = co_await client.query(std::move(call), {{"InstanceId.1", id}});
  co_return reply ? Answer<>() : std::unexpected(reply.error());
}

Task<Answer<std::map<std::string, Instance>>> describe_instances(Client& client, Form question,
                                                                 std::string_view feature, int attempts = 4) {
  const Call call{.service = Service::Ec2, .action = "DescribeInstances", .attempts = attempts, .feature = feature};
  std::map<std::string, Instance> instances;
  Form form = question;
  for (int page = 0; page < max_pages; ++page) {
    const auto reply = co_await client.query(call, form);
    CO_RETURN_IF_ERROR(reply);
    for (const pugi::xml_node reservation : (*reply)->document_element().first_element_by_path("reservationSet")) {
      for (const pugi::xml_node item : reservation.first_element_by_path("instancesSet")) {
        instances.insert_or_assign(text_at(item, "instanceId"), decode_instance(item));
      }
    }
    const std::string next = text_at((*reply)->document_element(), "nextToken");
    if (next.empty()) {
      co_return instances;
    }
    form = question;
    form.emplace_back("NextToken", next);
  }
  co_return client.malformed(call, "does not end");
}

// EC2 takes either form of question, but not a page size together with IDs.
Form by_id(const std::set<std::string>& ids) {
  Form form;
  for (const std::string& id : ids) {
    form.emplace_back(fmt::format("InstanceId.{}", form.size() + 1), id);
  }
  return form;
}

Task<Answer<std::map<std::string, Instance>>> living_instances(Client& client, std::string filter, std::string value,
                                                               std::string_view feature) {
  auto found = co_await describe_instances(
      client, {{"MaxResults", "1000"}, {"Filter.1.Name", filter}, {"Filter.1.Value.1", value}}, feature);
  if (found) {
    std::erase_if(*found, [](const auto& entry) { return entry.second.state == "terminated"; });
  }
  co_return found;
}

// One ID that is unknown, or in a zone that is down, fails the whole call.
Task<std::vector<std::optional<InstanceLookups::Found>>> look_up(Client& client, std::string_view feature,
                                                                 std::vector<std::string> ids) {
  constexpr int max_rounds = 3;
  std::set<std::string> asked(ids.begin(), ids.end());
  Answer<std::map<std::string, Instance>> found;
  for (int round = 0; round < max_rounds && !asked.empty(); ++round) {
    found = co_await describe_instances(client, by_id(asked), feature, asked.size() > 1 ? 2 : 4);
    const bool is_alone = asked.size() == 1;
    if (found || found.error().kind != Failure::Kind::Absent || std::erase_if(asked, [&](const std::string& id) {
                                                                  return is_alone || found.error().message.contains(id);
                                                                }) == 0) {
      break;
    }
  }
  const bool fails_for_all =
      !found &&
      (asked.size() == 1 || found.error().is_throttling || found.error().kind == Failure::Kind::Denied ||
       found.error().kind == Failure::Kind::BadKeys) &&
      found.error().kind != Failure::Kind::Absent;
  std::vector<std::optional<InstanceLookups::Found>> answers(ids.size());
  for (std::size_t index = 0; index < ids.size(); ++index) {
    if (const std::string& id = ids[index]; found || !asked.contains(id)) {
      answers[index].emplace(found && found->contains(id) ? std::optional(found->at(id)) : std::nullopt);
    } else if (fails_for_all) {
      answers[index].emplace(std::unexpected(found.error()));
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

std::vector<std::string> clues_to_instance(const Node& node) {
  if (!names_no_cloud(node.provider_id)) {
    return {machine_key(node.provider_id)};
  }
  // The domain in a Node's name comes from the VPC's DHCP options, and need not be EC2's.
  std::vector<std::string> clues = {node.name, first_label(node.name)};
  clues.insert(clues.end(), node.addresses.begin(), node.addresses.end());
  for (const std::string_view key : {"kubernetes.io/hostname", "alpha.eksctl.io/instance-id"}) {
    if (const auto label = node.labels.find(key)) {
      clues.push_back(first_label(*label));
    }
  }
  return clues;
}

Task<Answer<>> terminate_instance(Client& client, std::string id) {
  return act_on_instance(client, {.action = "TerminateInstances", .feature = "instances outside a group are not ended"},
                         std::move(id));
}

Task<Answer<>> reboot_instance(Client& client, std::string id) {
  return act_on_instance(
      client, {.action = "RebootInstances", .is_idempotent = false, .feature = "repairs stop at their Reboot step"},
      std::move(id));
}

Task<Answer<std::map<std::string, InstanceStatus>>> describe_statuses(Client& client, std::set<std::string> ids,
                                                                      std::set<std::string>& unknown) {
  const Call call{.service = Service::Ec2, .action = "DescribeInstanceStatus", .feature = "status checks do not show"};
  std::map<std::string, InstanceStatus> statuses;
  // Each round but the last has fewer IDs than the one before.
  while (!ids.empty()) {
    const auto reply = co_await client.query(call, by_id(ids));
    if (reply) {
      for (const pugi::xml_node item : (*reply)->document_element().first_element_by_path("instanceStatusSet")) {
        statuses[text_at(item, "instanceId")] = {.instance = text_at(item, "instanceStatus/status"),
                                                 .system = text_at(item, "systemStatus/status"),
                                                 .volumes = text_at(item, "attachedEbsStatus/status")};
      }
      break;
    }
    const auto is_named = [&](const std::string& id) {
      return reply.error().message.contains(id) && (unknown.insert(id), true);
    };
    if (reply.error().kind != Failure::Kind::Absent || std::erase_if(ids, is_named) == 0) {
      co_return std::unexpected(reply.error());
    }
  }
  co_return statuses;
}

Task<Answer<std::map<std::string, Instance>>> running_instances(Client& client) {
  return living_instances(client, "instance-state-name", "running", "");
}

Task<Answer<std::map<std::string, Instance>>> instances_tagged(Client& client, std::string key) {
  return living_instances(client, "tag-key", std::move(key), "the managed tag is not checked");
}

Task<Answer<std::map<std::string, Instance>>> instances_in_group(Client& client, std::string group) {
  return living_instances(client, "tag:aws:autoscaling:groupName", std::move(group),
                          "a hook with no Node is left alone");
}

InstanceLookups::InstanceLookups(Client& client, std::string_view feature)
    : client_(client),
      feature_(feature),
      batcher_(client.loop(), {.size = ec2_batch_size, .in_flight = 2, .linger = 50ms},
               std::bind_front(look_up, std::ref(client), feature)) {}

Task<InstanceLookups::Found> InstanceLookups::ask(std::string id) {
  if (auto found = co_await batcher_.ask(id)) {
    co_return std::move(*found);
  }
  co_return (co_await look_up(client_, feature_, {id})).front().value();
}

}  // namespace lifeboat::aws

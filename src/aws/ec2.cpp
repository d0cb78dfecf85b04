#include "aws/ec2.hpp"

#include <algorithm>
#include <utility>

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

}  // namespace

bool is_instance_id(std::string_view text) {
  return text.starts_with("i-") && text.size() > 2 && text.size() <= 64 &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

std::string instance_of(std::string_view provider_id) {
  while (provider_id.ends_with('/')) {
    provider_id.remove_suffix(1);
  }
  const std::string_view last = provider_id.substr(provider_id.rfind('/') + 1);
  // Kubernetes takes a bare ID for an AWS one too.
  return (provider_id.starts_with("aws:") || !provider_id.contains(':')) && is_instance_id(last) ? std::string(last)
                                                                                                 : "";
}

Task<Answer<std::map<std::string, Instance>>> describe_instances(Client& client, std::vector<std::string> ids,
                                                                 std::string_view feature) {
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  // By filter, since with InstanceId one unknown instance fails the whole call.
  Form question = {{"MaxResults", "1000"}, {"Filter.1.Name", "instance-id"}};
  for (std::size_t index = 0; index < ids.size(); ++index) {
    question.emplace_back(fmt::format("Filter.1.Value.{}", index + 1), ids[index]);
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
        if (std::string id = item["instanceId"].text(); std::ranges::binary_search(ids, id)) {
          instances.insert_or_assign(std::move(id), decode_instance(item));
        }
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

}  // namespace lifeboat::aws

#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "clouds/aws/client.hpp"
#include "core/base/find.hpp"
#include "core/model/node.hpp"
#include "runtime/batcher.hpp"

// The EC2 calls. In a storm hundreds of instances are asked about at once, and EC2 throttles by the call, so lookups
// are batched.
namespace lifeboat::aws {

constexpr std::size_t ec2_batch_size = 100;

struct Instance {
  std::string state;
  std::optional<Time> launched;  // A start after a stop counts.
  std::map<std::string, std::string> tags;
  std::vector<std::string> addresses;  // Its private IP and DNS name, by which a Node can be known.

  [[nodiscard]] std::string group() const { return value_at(tags, "aws:autoscaling:groupName"); }
};

bool is_instance_id(std::string_view text);

// The instance in "aws:///eu-west-1a/i-0123", or nothing.
std::string instance_of(std::string_view provider_id);

// What may be the ID of a Node's instance, or among its addresses. The surest come first.
std::vector<std::string> clues_to_instance(const Node& node);

Task<Answer<>> terminate_instance(Client& client, std::string id);
Task<Answer<>> reboot_instance(Client& client, std::string id);

// EC2's own checks of a running instance. Each is "ok", "impaired", or a word for not knowing.
struct InstanceStatus {
  std::string instance;
  std::string system;
  std::string volumes;
};

// Of up to ec2_batch_size instances. Those that EC2 does not know are added to `unknown`, which must outlive the task.
Task<Answer<std::map<std::string, InstanceStatus>>> describe_statuses(Client& client, std::set<std::string> ids,
                                                                      std::set<std::string>& unknown);

Task<Answer<std::map<std::string, Instance>>> running_instances(Client& client);

// Those that have not been terminated.
Task<Answer<std::map<std::string, Instance>>> instances_tagged(Client& client, std::string key);

Task<Answer<std::map<std::string, Instance>>> instances_in_group(Client& client, std::string group);

// Describes instances, many to a call. It asks by ID: while one zone is down, a call by filter fails for the whole
// region.
class InstanceLookups : NonCopyable {
 public:
  // Empty if EC2 does not know the instance.
  using Found = Answer<std::optional<Instance>>;

  // `feature` is as in Call.
  InstanceLookups(Client& client, std::string_view feature);
  Task<Found> ask(std::string id);

 private:
  Client& client_;
  std::string_view feature_;
  Batcher<std::string, std::optional<Found>> batcher_;  // No answer means that it is to be asked about alone.
};

}  // namespace lifeboat::aws

#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "aws/client.hpp"

namespace lifeboat::aws {

constexpr std::size_t ec2_batch_size = 100;

struct Instance {
  std::string state;
  std::optional<Time> launched;  // A start after a stop counts.
  std::map<std::string, std::string> tags;
};

bool is_instance_id(std::string_view text);

// The instance in "aws:///eu-west-1a/i-0123", or nothing.
std::string instance_of(std::string_view provider_id);

// Those that EC2 does not know are left out.
Task<Answer<std::map<std::string, Instance>>> describe_instances(Client& client, std::vector<std::string> ids,
                                                                 std::string_view feature);

}  // namespace lifeboat::aws

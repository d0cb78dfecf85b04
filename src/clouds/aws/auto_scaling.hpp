#pragma once

#include <map>
#include <string>

#include "clouds/aws/client.hpp"
#include "core/model/notice.hpp"

// The few Auto Scaling calls that it takes to keep a lifecycle hook open, complete it, and replace an instance.
namespace lifeboat::aws {

struct HookTimes {
  Seconds timeout{};  // How long the hook lasts without a heartbeat, and with any number of them.
  Seconds limit{};
  bool is_launch = false;
};

// By the hook's name.
Task<Answer<std::map<std::string, HookTimes>>> describe_hooks(Client& client, std::string group);

struct GroupCapacity {
  std::size_t desired = 0;                     // 0 for a group that is gone.
  std::map<std::string, std::size_t> weights;  // Of the instances that are not on their way out, by ID.
};

Task<Answer<GroupCapacity>> describe_capacity(Client& client, std::string group);

// Each is tried once, and fails as Absent if the hook no longer holds the instance.
Task<Answer<>> record_heartbeat(Client& client, std::string instance, Hook hook);
Task<Answer<>> complete_hook(Client& client, std::string instance, Hook hook);

// The group launches another in its place.
Task<Answer<>> replace_in_group(Client& client, std::string instance);

}  // namespace lifeboat::aws

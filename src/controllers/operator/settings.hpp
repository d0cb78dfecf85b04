#pragma once

#include <string>
#include <vector>

namespace lifeboat::node_agents {

// What only the controller's flags can set, since each decides what runs on every node.
struct Settings {
  std::string image;
  std::string pull_policy;
  std::vector<std::string> pull_secrets;
  std::string service_account;
  std::string environment;  // A JSON list of a container's variables.
  bool deploys_in_dry_run = false;
};

}  // namespace lifeboat::node_agents

#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "app/settings.hpp"
#include "cli/context.hpp"

// What is installed, as the cluster's pods show it. Their arguments and variables are read by the option table itself.
namespace lifeboat::cli {

// The pods of one Deployment or DaemonSet of ours.
struct Daemons {
  std::string namespace_name;
  std::string service_account;
  app::Settings settings;
  std::multiset<std::string> ready_nodes;  // One for each Ready pod.
  std::vector<std::string> unready_pods;
};

struct OtherHandler {
  std::string tool;
  bool only_reboots = false;
  bool only_repairs = false;
  std::set<std::string> nodes;  // That it acts on. Empty for any.
};

struct Install {
  std::vector<Node> nodes;
  // Each is by "namespace/owner".
  std::map<std::string, Daemons> controllers;
  std::map<std::string, Daemons> agents;
  std::map<std::string, OtherHandler> other_handlers;
  std::set<std::string> other_installs;  // Their namespaces, if one was chosen.

  // The controller's, or failing that the command's own.
  [[nodiscard]] const app::Settings& settings(const Context& context) const {
    return controllers.empty() ? context.all_settings : controllers.begin()->second.settings;
  }
};

Task<Result<Install>> read_install(Context& context);

}  // namespace lifeboat::cli

#include "cli/check/install.hpp"

#include <algorithm>

#include "app/arguments.hpp"
#include "core/pods/replicas.hpp"
#include "kube/paging.hpp"
#include "store/objects.hpp"

namespace lifeboat::cli {
namespace {

struct KnownTool {
  std::string_view sign;  // In the name of its image or of its pods.
  std::string_view name;
  bool only_reboots = false;
  bool only_repairs = false;
};

constexpr auto known_tools = std::to_array<KnownTool>({
    {"aws-node-termination-handler", "aws-node-termination-handler"},
    {"termination-handler", "a termination handler"},
    {"termination-notice-handler", "a termination handler"},
    {"kured", "kured", true},
    {"system-upgrade-controller", "system-upgrade-controller", true},
    {"node-healthcheck", "Node Health Check", false, true},
    {"draino", "Draino", false, true},
});

// "lifeboat", of "registry:5000/team/lifeboat:1.2".
std::string image_name(JsonView container) {
  const std::string image = container["image"].text();
  const std::string name = image.substr(image.rfind('/', image.find('@')) + 1);
  return name.substr(0, name.find_first_of(":@"));
}

Environment variables_of(JsonView container, const Pod& pod) {
  Environment environment{
      {{"NODE_NAME", pod.node_name.empty() ? "none" : pod.node_name}, {"NAMESPACE", pod.namespace_name}}};
  for (const JsonView each : container["env"].items()) {
    if (each["value"].exists()) {
      environment.variables[each["name"].text()] = each["value"].text();
    }
  }
  return environment;
}

void add_ours(Install& install, const std::string& key, JsonView object, JsonView container, const Pod& pod) {
  std::vector<std::string> arguments = container["args"].texts();
  const std::string command = arguments.empty() || arguments.front().starts_with('-') ? "" : arguments.front();
  if (!command.empty() && command != "agent" && command != "controller") {
    return;
  }
  auto& known = install.agents.contains(key) ? install.agents : install.controllers;
  Daemons* daemons = known.contains(key) ? &known.at(key) : nullptr;
  if (daemons == nullptr) {
    const Environment environment = variables_of(container, pod);
    // One that cannot be read does not start either, and shows as not Ready.
    const app::Settings settings =
        (command.empty() ? app::parse_drop_in_settings(arguments, environment)
                         : app::parse_settings(std::span(arguments).subspan(1), environment,
                                               command == "agent" ? app::for_agent : app::for_controller))
            .value_or(app::parse_settings({}, {}).value());
    daemons = &(command == "controller" || settings.nth.queue_mode ? install.controllers : install.agents)[key];
    *daemons = {pod.namespace_name, object["spec"]["serviceAccountName"].text(), settings};
  }
  if (pod.ready) {
    daemons->ready_nodes.insert(pod.node_name);
  } else {
    daemons->unready_pods.push_back(pod.name);
  }
}

std::optional<OtherHandler> as_other_handler(JsonView container, const Pod& pod) {
  const std::string image = image_name(container);
  if (pod.labels.find("app.kubernetes.io/name") == "karpenter" &&
      !variables_of(container, pod).get("INTERRUPTION_QUEUE").empty()) {
    return OtherHandler{.tool = "Karpenter's interruption queue"};
  }
  const auto* tool = std::ranges::find_if(known_tools, [&](const KnownTool& each) {
    return image.contains(each.sign) || pod.owner_name.contains(each.sign);
  });
  if (tool == known_tools.end()) {
    return std::nullopt;
  }
  return OtherHandler{
      .tool = std::string(tool->name), .only_reboots = tool->only_reboots, .only_repairs = tool->only_repairs};
}

void add_pod(Install& install, JsonView object, const std::string& chosen_namespace) {
  const Pod pod = store::decode_pod(object);
  const std::string key = pod.namespace_name + "/" + workload_of(pod);
  for (const JsonView container :
       pod.finished || pod.deletion ? std::vector<JsonView>{} : object["spec"]["containers"].items()) {
    const bool is_ours = image_name(container) == "lifeboat" ||
                         (pod.labels.find("app.kubernetes.io/name") == "lifeboat" &&
                          pod.labels.contains("app.kubernetes.io/component") &&
                          container["name"].text() == pod.labels.find("app.kubernetes.io/component"));
    if (is_ours && !chosen_namespace.empty() && chosen_namespace != pod.namespace_name) {
      install.other_installs.insert(pod.namespace_name);
    } else if (is_ours) {
      add_ours(install, key, object, container, pod);
    } else if (const auto found = as_other_handler(container, pod)) {
      OtherHandler& other_handler = install.other_handlers.try_emplace(key, *found).first->second;
      if (pod.from_daemon_set && !pod.node_name.empty()) {
        other_handler.nodes.insert(pod.node_name);
      }
    }
  }
}

}  // namespace

Task<Result<Install>> read_install(Context& context) {
  auto nodes = co_await chosen_nodes(context);
  CO_RETURN_IF_ERROR(nodes);
  Install install{.nodes = std::move(*nodes)};
  const auto listed = co_await kube::list_objects(context.client, {.path = "/api/v1/pods"}, [&](JsonView each) {
    add_pod(install, each, context.given_namespace());
  });
  CO_RETURN_IF_ERROR_WHILE("listing the pods", listed);
  co_return install;
}

}  // namespace lifeboat::cli

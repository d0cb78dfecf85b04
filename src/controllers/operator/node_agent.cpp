#include "controllers/operator/node_agent.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "core/base/text.hpp"
#include "core/model/node.hpp"
#include "net/crypto.hpp"
#include "store/objects.hpp"

namespace lifeboat::node_agents {
namespace {

// The agents are on the host's network, where the usual ports are often taken.
constexpr std::int64_t default_probes_port = 9477;
constexpr std::int64_t default_metrics_port = 9092;

// The spec's fields that are one of the agent's variables. Nothing else in a spec reaches the container.
constexpr auto passed_settings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"instanceMetadataURL", "INSTANCE_METADATA_URL"},
    {"enableSpotInterruptionDraining", "ENABLE_SPOT_INTERRUPTION_DRAINING"},
    {"enableScheduledEventDraining", "ENABLE_SCHEDULED_EVENT_DRAINING"},
    {"enableASGLifecycleDraining", "ENABLE_ASG_LIFECYCLE_DRAINING"},
    {"gcpPreemptionNotice", "GCP_PREEMPTION_NOTICE"},
    {"rebootSentinelDelay", "REBOOT_SENTINEL_DELAY"},
    {"enablePrometheusServer", "ENABLE_PROMETHEUS_SERVER"},
    {"prometheusServerPort", "PROMETHEUS_SERVER_PORT"},
    {"dryRun", "DRY_RUN"},
    {"dryRun", "EVENTS_IN_DRY_RUN"},
    {"logLevel", "LOG_LEVEL"},
    {"jsonLogging", "JSON_LOGGING"},
});

constexpr std::string_view sentinel_mount = "/sentinel";

// The agent is shown the file's folder, since the file itself comes and goes.
std::filesystem::path sentinel_of(JsonView spec) { return spec["rebootSentinel"].text(); }

// Of several with one name, the last counts. A list with both could not be applied.
void set_variable(json::array& variables, json::object variable) {
  const auto is_namesake = [&](const json::value& each) { return JsonView(each)["name"].copy() == variable["name"]; };
  variables.erase(std::ranges::remove_if(variables, is_namesake).begin(), variables.end());
  variables.emplace_back(std::move(variable));
}

void set_text(json::array& variables, std::string_view name, std::string_view text) {
  if (!text.empty()) {
    set_variable(variables, store::literal_variable(name, text));
  }
}

void set_from_field(json::array& variables, std::string_view name, std::string_view path) {
  set_variable(variables, {{"name", name}, {"valueFrom", nested({"fieldRef", "fieldPath"}, json::value(path))}});
}

json::array variables_for(JsonView spec, std::int64_t probes_port, const Settings& settings, const Defaults& defaults) {
  json::array variables;
  set_from_field(variables, "NODE_NAME", "spec.nodeName");
  set_from_field(variables, "LISTEN_ADDRESS", "status.hostIP");
  set_text(variables, "ENABLE_PROBES_SERVER", "true");
  set_text(variables, "PROBES_SERVER_PORT", std::to_string(probes_port));
  set_text(variables, "INSTANCE_METADATA_URL", defaults.metadata_url);
  set_text(variables, "AWS_ENDPOINT", defaults.aws_endpoint);
  if (const std::string cloud = to_lower(spec["cloud"].text()); cloud != "auto") {
    set_text(variables, "CLOUD", cloud);
  }
  if (const auto sentinel = sentinel_of(spec); !sentinel.empty()) {
    set_text(variables, "REBOOT_SENTINEL", (sentinel_mount / sentinel.filename()).string());
  }
  for (const auto& [field, name] : passed_settings) {
    if (const JsonView value = spec[field]; value.exists()) {
      set_text(variables, name, value.is_text() ? value.text() : to_json(value.copy()));
    }
  }
  const json::value extra = parse_json(settings.environment).value_or(nullptr);
  for (const JsonView variable : JsonView(extra).items()) {
    set_variable(variables, variable.copy().as_object());
  }
  return variables;
}

json::object probe(std::string_view path, std::int64_t port, int period, int failures) {
  json::object made{{"periodSeconds", period}, {"timeoutSeconds", 3}, {"failureThreshold", failures}};
  made["httpGet"] = json::object{{"path", path}, {"port", port}};
  return made;
}

json::object container_for(JsonView spec, const Settings& settings, const Defaults& defaults) {
  const std::int64_t probes_port = spec["probesServerPort"].integer().value_or(default_probes_port);
  json::object container{
      {"name", "agent"}, {"image", settings.image}, {"terminationMessagePolicy", "FallbackToLogsOnError"}};
  if (!settings.pull_policy.empty()) {
    container["imagePullPolicy"] = settings.pull_policy;
  }
  container["args"] = json::array{"agent", "--report-only"};
  container["env"] = variables_for(spec, probes_port, settings, defaults);
  container["livenessProbe"] = probe("/healthz", probes_port, 30, 3);
  container["readinessProbe"] = probe("/readyz", probes_port, 5, 2);
  container["resources"] = spec["resources"].exists()
                               ? spec["resources"].copy()
                               : *parse_json(R"({"requests":{"cpu":"5m","memory":"16Mi"},"limits":{"memory":"64Mi"}})");
  container["securityContext"] =
      *parse_json(R"({"allowPrivilegeEscalation":false,"readOnlyRootFilesystem":true,"capabilities":{"drop":["ALL"]},
      "runAsNonRoot":true,"runAsUser":1000,"runAsGroup":1000,"seccompProfile":{"type":"RuntimeDefault"}})");
  if (!sentinel_of(spec).empty()) {
    container["volumeMounts"].emplace_array().emplace_back(
        json::object{{"name", "sentinel"}, {"mountPath", sentinel_mount}, {"readOnly", true}});
  }
  if (spec["enablePrometheusServer"].is_true()) {
    container["ports"].emplace_array().emplace_back(
        json::object{{"name", "http-metrics"},
                     {"containerPort", spec["prometheusServerPort"].integer().value_or(default_metrics_port)}});
  }
  return container;
}

}  // namespace

bool NodeAgent::deploys_nothing() const {
  return to_lower(JsonView(spec)["cloud"].text()) == "none" && sentinel_of(JsonView(spec)).empty();
}

std::vector<std::vector<Requirement>> NodeAgent::placement() const {
  std::vector<Requirement> common = store::decode_selector(JsonView(spec)["nodeSelector"]);
  common.push_back({.key = "kubernetes.io/os", .op = Requirement::Operator::NotIn, .values = {"windows"}});
  common.push_back(
      {.key = "eks.amazonaws.com/compute-type", .op = Requirement::Operator::NotIn, .values = {"fargate"}});
  if (JsonView(spec)["nodes"].text() == "All") {
    return {common};
  }
  std::vector<std::vector<Requirement>> alternatives;
  for (Requirement& spot : signs_of_interruptible()) {
    alternatives.emplace_back(common).push_back(std::move(spot));
  }
  return alternatives;
}

NodeAgent decode_node_agent(JsonView object) {
  return kube::with_metadata(object, NodeAgent{.spec = object["spec"].copy(), .status = object["status"].copy()});
}

json::value daemon_set_for(const NodeAgent& agent, const Settings& settings, const Defaults& defaults) {
  const json::object labels{
      {"app.kubernetes.io/name", "lifeboat"}, {"app.kubernetes.io/component", "agent"}, {owner_label, agent.name}};
  json::object pod{{"serviceAccountName", settings.service_account},
                   {"priorityClassName", "system-node-critical"},
                   {"hostNetwork", true},
                   {"enableServiceLinks", false}};
  if (!settings.pull_secrets.empty()) {
    pod["imagePullSecrets"] = collect<json::array>(
        settings.pull_secrets, [](const auto& name) { return nested({"name"}, json::value(name)); });
  }
  pod["tolerations"] = *parse_json(R"([{"operator":"Exists"}])");
  pod["affinity"] = nested({"nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"},
                           collect<json::array>(agent.placement(), store::selector_object));
  pod["containers"].emplace_array().emplace_back(container_for(JsonView(agent.spec), settings, defaults));
  if (const auto sentinel = sentinel_of(JsonView(agent.spec)); !sentinel.empty()) {
    json::object volume;
    volume["name"] = "sentinel";
    volume["hostPath"] = json::object{{"path", sentinel.parent_path().string()}, {"type", "Directory"}};
    pod["volumes"].emplace_array().emplace_back(std::move(volume));
  }

  json::object spec;
  spec["selector"].emplace_object()["matchLabels"].emplace_object()[owner_label] = agent.name;
  spec["updateStrategy"] = *parse_json(R"({"type":"RollingUpdate","rollingUpdate":{"maxUnavailable":"10%"}})");
  json::object& pattern = spec["template"].emplace_object();
  pattern["metadata"].emplace_object()["labels"] = labels;
  pattern["spec"] = std::move(pod);

  json::object metadata{{"name", agent.daemon_set_name()}, {"namespace", defaults.namespace_name}};
  metadata["labels"] = labels;
  // A field that is no longer wanted shows only in this.
  metadata["annotations"].emplace_object()["lifeboat.sh/spec-hash"] =
      net::to_hex(net::sha256(to_json(spec))).substr(0, 16);
  metadata["ownerReferences"].emplace_array().emplace_back(json::object{{"apiVersion", "lifeboat.sh/v1alpha1"},
                                                                        {"kind", "NodeAgent"},
                                                                        {"name", agent.name},
                                                                        {"uid", agent.uid},
                                                                        {"controller", true}});
  json::object whole{{"apiVersion", "apps/v1"}, {"kind", "DaemonSet"}};
  whole["metadata"] = std::move(metadata);
  whole["spec"] = std::move(spec);
  return whole;
}

}  // namespace lifeboat::node_agents

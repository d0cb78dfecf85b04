#include "cli/options.hpp"

#include <algorithm>
#include <array>

#include "cli/values.hpp"
#include "core/text.hpp"
#include "net/address.hpp"

namespace lifeboat::cli {
namespace {

// Sets the member at the end of a chain of member pointers.
template <auto... Path>
Result<> set(Settings& settings, std::string_view text) {
  return parse_into((settings.*....*Path), text);
}

template <auto Member>
constexpr auto policy = set<&Settings::policy, Member>;

template <auto Member>
constexpr auto kubernetes = set<&Settings::kubernetes, Member>;

Result<> set_node_name(Settings& settings, std::string_view text) {
  settings.node_name = text;
  const bool valid =
      text.size() <= 253 && text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") == std::string_view::npos;
  return valid ? Result<>() : fail("\"{}\" is not a valid name for a Node", excerpt(text, 60));
}

Result<> set_cloud(Settings& settings, std::string_view text) {
  settings.cloud = to_lower(text);
  return text.empty() || settings.cloud == "aws"
             ? Result<>()
             : fail("\"{}\" is not a supported cloud: only aws is", excerpt(text, 60));
}

Result<> set_taint_effect(Settings& settings, std::string_view text) {
  settings.policy.taint_effect = text;
  const bool valid = text == "NoSchedule" || text == "PreferNoSchedule" || text == "NoExecute";
  return valid ? Result<>() : fail("\"{}\" is not NoSchedule, PreferNoSchedule or NoExecute", excerpt(text, 60));
}

Result<> set_probes_endpoint(Settings& settings, std::string_view text) {
  settings.probes_endpoint = text;
  return text.starts_with('/') ? Result<>() : fail("\"{}\" does not start with /", excerpt(text, 60));
}

Result<> set_listen_address(Settings& settings, std::string_view text) {
  settings.listen_address = text;
  const bool valid = text.empty() || net::IpAddress::parse(settings.listen_address);
  return valid ? Result<>() : fail("\"{}\" is not an IP address", excerpt(text, 60));
}

// The columns are the fields of Option: name, value, default, effect, help and, where it is irregular, the variable.
constexpr auto node_options = std::to_array<Option>({
    {"node-name", "NAME", "", set_node_name, "The Node that this process runs on. Required."},
    {"cloud", "CLOUD", "", set_cloud, "Whose metadata service to read: aws. By default, the Node's providerID says."},
    {"metadata-url", "URL", "http://169.254.169.254", set<&Settings::metadata_url>,
     "The instance metadata service. It is never reached through a proxy.", "INSTANCE_METADATA_URL"},
    {"aws-endpoint", "URL", "", set<&Settings::aws_endpoint>,
     "Where to send calls to AWS APIs, in place of AWS. The agent makes none."},
    {"report-only", "", "false", set<&Settings::report_only>,
     "Only record notices, through nodes/status, and leave the evacuation to another process."},
    {"dry-run", "", "false", set<&Settings::dry_run>, "Log what would be done, and change nothing anywhere."},
    {"pod-name", "NAME", "", policy<&Policy::own_pod_name>, "This process's own pod, which a drain leaves running."},
    {"pod-namespace", "NAME", "", policy<&Policy::own_pod_namespace>, "That pod's namespace.", "NAMESPACE"},
});

constexpr auto notice_options = std::to_array<Option>({
    {"enable-spot-interruption-draining", "", "true", policy<&Policy::drain_on_spot>, "Drain on a spot interruption."},
    {"enable-scheduled-event-draining", "", "true", policy<&Policy::drain_on_maintenance>,
     "Drain before scheduled maintenance."},
    {"enable-asg-lifecycle-draining", "", "true", policy<&Policy::drain_on_lifecycle>,
     "Drain when the Auto Scaling group terminates the instance."},
    {"enable-rebalance-monitoring", "", "false", policy<&Policy::cordon_on_rebalance>,
     "Cordon on a rebalance recommendation, which is otherwise only reported."},
    {"enable-rebalance-draining", "", "false", policy<&Policy::drain_on_rebalance>,
     "Drain on a rebalance recommendation."},
    {"rebalance-expiry", "DURATION", "1h", policy<&Policy::rebalance_expiry>,
     "How long after a rebalance recommendation the node is restored."},
    {"rebalance-min-node-age", "DURATION", "0s", policy<&Policy::rebalance_min_node_age>,
     "Act on a rebalance recommendation only once the node is this old, so that replacements are not drained in turn."},
    {"maintenance-lead-time", "DURATION", "1h", policy<&Policy::maintenance_lead_time>,
     "How long before scheduled maintenance the drain starts."},
    {"maintenance-lead-time-by-code", "LIST", "", policy<&Policy::maintenance_lead_times>,
     "Lead times for particular events, such as instance-retirement=72h,instance-stop=never. With never, the event "
     "is only reported."},
    {"node-termination-grace-period", "SECONDS", "120", policy<&Policy::node_termination_grace>,
     "The time that a drain gets when the node is going away and the notice does not say when."},
});

constexpr auto drain_options = std::to_array<Option>({
    {"cordon-only", "", "false", policy<&Policy::cordon_only>, "Cordon in place of every drain."},
    {"taint-node", "", "false", policy<&Policy::taint_node>, "Taint the node as well as cordoning it."},
    {"taint-effect", "EFFECT", "NoSchedule", set_taint_effect,
     "That taint's effect: NoSchedule, PreferNoSchedule or NoExecute. With NoExecute, Kubernetes itself deletes the "
     "pods, past their budgets."},
    {"exclude-from-load-balancers", "", "false", policy<&Policy::exclude_from_load_balancers>,
     "Label the node, before a drain, so that cloud load balancers drop it."},
    {"enable-out-of-service-taint", "", "false", policy<&Policy::out_of_service_taint>,
     "Add the out-of-service taint once the node is drained."},
    {"pod-termination-grace-period", "SECONDS", "-1", policy<&Policy::pod_termination_grace>,
     "The grace period for every pod. Negative means each pod's own. A deadline shortens either."},
    {"at-deadline", "ACTION", "delete", policy<&Policy::at_deadline>,
     "What to do with a pod whose eviction is still refused at its last safe moment: delete or wait."},
    {"volume-detach-timeout", "DURATION", "2m", policy<&Policy::volume_detach_timeout>,
     "How long to wait for the volumes of drained pods to detach. 0s turns the wait off."},
    {"load-balancer-drain-time", "DURATION", "0s", policy<&Policy::load_balancer_drain_time>,
     "The least time from a drain's start to its end, for load balancers to drop the node."},
});

constexpr auto cluster_options = std::to_array<Option>({
    {"kubeconfig", "FILE", "", kubernetes<&kube::ConfigSources::kubeconfig>,
     "The credentials to use. By default: the files in KUBECONFIG, the pod's service account, then ~/.kube/config.",
     "-"},
    {"context", "NAME", "", kubernetes<&kube::ConfigSources::context>,
     "The kubeconfig context to use, in place of the current one.", "-"},
    {"kubernetes-service-host", "HOST", "", kubernetes<&kube::ConfigSources::service_host>,
     "The API server, for a pod's service account. Kubernetes sets the variable."},
    {"kubernetes-service-port", "PORT", "", kubernetes<&kube::ConfigSources::service_port>, "That server's port."},
});

constexpr auto reporting_options = std::to_array<Option>({
    {"log-level", "LEVEL", "info", set<&Settings::log_level>, "debug, info, warn or error."},
    {"json-logging", "", "false", set<&Settings::json_logging>, "Log one JSON object a line."},
    {"emit-kubernetes-events", "", "true", set<&Settings::emit_events>, "Record Events on the Node."},
    {"enable-probes-server", "", "false", set<&Settings::probes>,
     "Serve the liveness probe, and /readyz, which fails while a notice could be missed."},
    {"probes-server-port", "PORT", "8080", set<&Settings::probes_port>, "The port of the probes."},
    {"probes-server-endpoint", "PATH", "/healthz", set_probes_endpoint, "The path of the liveness probe."},
    {"listen-address", "IP", "", set_listen_address, "The address to serve on. By default, all of them."},
});

constexpr auto groups = std::to_array<OptionGroup>({
    {"This node", node_options},
    {"Notices", notice_options},
    {"The drain", drain_options},
    {"The cluster", cluster_options},
    {"Reporting", reporting_options},
});

}  // namespace

std::string Option::variable_name() const {
  if (!variable.empty()) {
    return variable == "-" ? "" : std::string(variable);
  }
  std::string derived(name);
  std::ranges::transform(derived, derived.begin(),
                         [](char c) { return c == '-' ? '_' : static_cast<char>(c - 'a' + 'A'); });
  return derived;
}

std::span<const OptionGroup> option_groups() { return groups; }

}  // namespace lifeboat::cli

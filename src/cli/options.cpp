#include "cli/options.hpp"

#include <algorithm>
#include <array>

#include "aws/key_sources.hpp"
#include "cli/values.hpp"
#include "core/text.hpp"
#include "net/address.hpp"
#include "runtime/json.hpp"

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

template <auto Member>
constexpr auto of_queue = set<&Settings::queue, Member>;

Result<> set_name(std::string& name, std::string_view kind, std::string_view text) {
  name = text;
  const bool valid =
      text.size() <= 253 && text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") == std::string_view::npos;
  return valid ? Result<>() : fail("\"{}\" is not a valid name for a {}", excerpt(text, 60), kind);
}

Result<> set_node_name(Settings& settings, std::string_view text) { return set_name(settings.node_name, "Node", text); }

Result<> set_namespace(Settings& settings, std::string_view text) {
  return set_name(settings.policy.own_pod_namespace, "namespace", text);
}

Result<> set_lease_name(Settings& settings, std::string_view text) {
  return text.empty() ? fail("the name is empty") : set_name(settings.lease_name, "Lease", text);
}

Result<> set_machine_api(Settings& settings, std::string_view text) {
  settings.machine_api = text;
  const bool valid = text.empty() || text == "openshift" || text == "cluster-api";
  return valid ? Result<>() : fail("\"{}\" is not openshift or cluster-api", excerpt(text, 60));
}

Result<> set_pull_policy(Settings& settings, std::string_view text) {
  settings.agents.pull_policy = text;
  const bool valid = text.empty() || text == "Always" || text == "IfNotPresent" || text == "Never";
  return valid ? Result<>() : fail("\"{}\" is not Always, IfNotPresent or Never", excerpt(text, 60));
}

Result<> set_agent_environment(Settings& settings, std::string_view text) {
  settings.agents.environment = text;
  const json::value list = parse_json(text).value_or(nullptr);
  const bool valid = list.is_array() &&
                     std::ranges::all_of(JsonView(list).items(), [](JsonView each) { return each["name"].is_text(); });
  return valid || text.empty() ? Result<>() : fail(R"(not a JSON list such as [{{"name":"NO_PROXY","value":"*"}}])");
}

template <auto Member>
Result<> policy_unless(Settings& settings, std::string_view text) {
  const Result<> parsed = policy<Member>(settings, text);
  settings.policy.*Member = !(settings.policy.*Member);
  return parsed;
}

template <class T>
Result<> only_check(Settings& /*settings*/, std::string_view text) {
  T unused{};
  return parse_into(unused, text);
}

Result<> set_log_format(Settings& settings, std::string_view text) {
  settings.policy.log_format = parse_integer(text) > 1 ? 2 : 1;
  return parse_integer(text) ? Result<>() : fail("\"{}\" is not 1 or 2", excerpt(text, 60));
}

// The error never quotes them.
Result<> set_webhook_headers(Settings& settings, std::string_view text) {
  const json::value headers = parse_json(text).value_or(nullptr);
  bool valid = headers.is_object();
  for (const std::string_view key : JsonView(headers).keys()) {
    const std::string name = to_lower(key);
    const JsonView value = JsonView(headers)[key];
    valid = valid && value.is_text() && net::is_header_value(trim(value.text())) && !name.empty() &&
            name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") == std::string::npos;
    if (name != "host" && name != "content-length") {
      settings.webhook.headers.emplace_back(name, trim(value.text()));
    }
  }
  return valid ? Result<>() : fail("not a JSON object of header names and one-line values");
}

Result<> set_most_drains(Settings& settings, std::string_view text) {
  const auto share = Share::parse(text);
  settings.pacing.most_drains = share.value_or(Share{});
  return share && share->amount > 0
             ? Result<>()
             : fail("\"{}\" is not a count or a percentage above 0, such as 3 or 10%", excerpt(text, 60));
}

Result<> set_queue_url(Settings& settings, std::string_view text) {
  settings.queue.url = trim(text);
  const auto url = net::parse_url(text);
  const bool valid =
      text.empty() || (url && !url->path.empty() && url->user_info.empty() && excerpt(text, 2000) == text);
  return valid ? Result<>() : fail("not a queue's URL, such as https://sqs.REGION.amazonaws.com/ACCOUNT/NAME");
}

Result<> set_key_source(Settings& settings, std::string_view text) {
  settings.aws.key_source = aws::parse_key_source(text);
  return settings.aws.key_source || text.empty()
             ? Result<>()
             : fail("\"{}\" is not environment, web-identity, shared-files, container or node-role", excerpt(text, 60));
}

// A number of seconds of the queue's, within a range.
template <auto Member, int Least, int Most>
Result<> queue_seconds(Settings& settings, std::string_view text) {
  const Result<> parsed = of_queue<Member>(settings, text);
  const std::optional<Seconds> value = settings.queue.*Member;
  const bool in_range = !value || (value >= Seconds{Least} && value <= Seconds{Most});
  return !parsed || in_range ? parsed : fail("{} is not from {} to {}", text, Least, Most);
}

Result<> set_cloud(Settings& settings, std::string_view text) {
  settings.cloud = to_lower(text);
  const bool valid = text.empty() || settings.cloud == "aws" || settings.cloud == "azure" || settings.cloud == "gcp";
  return valid ? Result<>() : fail("\"{}\" is not aws, azure or gcp", excerpt(text, 60));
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
constexpr auto process_options = std::to_array<Option>({
    {"node-name", "NAME", "", set_node_name,
     "The Node that this process runs on. The agent needs it. With it, a controller hands its Lease over before that "
     "node goes."},
    {"pod-name", "NAME", "", policy<&Policy::own_pod_name>,
     "This process's own pod. The agent leaves it running, and the controller evicts it last."},
    {"pod-namespace", "NAME", "", set_namespace,
     "That pod's namespace, where the controller keeps its Lease. For the controller, by default that of its "
     "credentials.",
     "NAMESPACE"},
    {"dry-run", "", "false", set<&Settings::dry_run>, "Log what would be done, and change nothing anywhere."},
});

constexpr auto agent_options = std::to_array<Option>({
    {"cloud", "CLOUD", "", set_cloud,
     "Whose metadata service to read: aws, azure or gcp. By default, the Node's providerID says."},
    {"report-only", "", "false", set<&Settings::report_only>,
     "Only record notices, through nodes/status, and leave the evacuation to the controller."},
});

constexpr auto controller_options = std::to_array<Option>({
    {"leader-elect", "", "true", set<&Settings::leader_elect>,
     "Act only while holding the Lease. Turn it off only for a lone replica."},
    {"leader-election-id", "NAME", "lifeboat", set_lease_name,
     "The Lease's name. The ConfigMap of open hooks is NAME-hooks."},
    {"max-concurrent-drains", "NUMBER", "10%", set_most_drains,
     "How many nodes of a group are drained at a time, where the drain can wait: a count, or a percentage, which is "
     "rounded down but at least 1."},
    {"node-group-label", "LIST",
     "karpenter.sh/nodepool, eks.amazonaws.com/nodegroup, kops.k8s.io/instancegroup, cloud.google.com/gke-nodepool, "
     "kubernetes.azure.com/agentpool, cluster.x-k8s.io/deployment-name, cluster.x-k8s.io/pool-name",
     set<&Settings::pacing, &Pacing::group_labels>,
     "The first of these labels that a node has names its group. Nodes with none are one group."},
});

constexpr auto machine_options = std::to_array<Option>({
    {"machine-api", "API", "", set_machine_api,
     "openshift or cluster-api: drain each deleted Machine behind a pre-drain hook, and delete the Machine of a spot "
     "node that is being reclaimed."},
    {"drain-on-node-deletion", "", "false", set<&Settings::drain_on_node_deletion>,
     "Hold each deleted Node with a finalizer, drain it, and then end its machine."},
    {"enable-node-repair", "", "false", set<&Settings::repair>,
     "Reboot and replace the nodes that stay broken, as RepairPolicies say."},
});

constexpr auto operator_options = std::to_array<Option>({
    {"agent-image", "IMAGE", "", set<&Settings::agents, &agents::Settings::image>,
     "Turns the operator on: each NodeAgent gets a DaemonSet of this image, in the controller's namespace."},
    {"agent-image-pull-policy", "POLICY", "", set_pull_policy,
     "Always, IfNotPresent or Never. By default, Kubernetes decides."},
    {"agent-service-account", "NAME", "lifeboat-agent", set<&Settings::agents, &agents::Settings::service_account>,
     "The agents' service account."},
    {"agent-env", "JSON", "", set_agent_environment,
     "More variables for the agents, as the list in a container's env."},
});

constexpr auto queue_options = std::to_array<Option>({
    {"queue-url", "URL", "", set_queue_url, "The SQS queue to read notices and lifecycle hooks from."},
    {"check-tag-before-draining", "", "true", of_queue<&queue::Settings::check_tag>,
     "Act only on instances that have the managed tag.", "", "check-asg-tag-before-draining"},
    {"managed-tag", "KEY", "aws-node-termination-handler/managed", of_queue<&queue::Settings::managed_tag>,
     "That tag's key. Its value does not matter.", "", "managed-asg-tag"},
    {"unknown-node-wait", "DURATION", "20s", of_queue<&queue::Settings::unknown_node_wait>,
     "How long a message about an instance with no Node is kept, in case the node is still joining."},
    {"delete-sqs-msg-if-node-not-found", "", "true", of_queue<&queue::Settings::deletes_foreign>,
     "After that, delete it. If false, a managed instance's message stays in the queue."},
    {"sqs-msg-visibility-timeout-sec", "SECONDS", "5", queue_seconds<&queue::Settings::visibility, 1, 119>,
     "How long a received message stays hidden, and so how long it is delayed if its leader goes away."},
    {"heartbeat-interval", "SECONDS", "-1", queue_seconds<&queue::Settings::heartbeat_interval, 1, 3600>,
     "The time between a hook's heartbeats, up to half its timeout. Negative means a third of its timeout."},
    {"heartbeat-until", "SECONDS", "-1", queue_seconds<&queue::Settings::heartbeat_until, 0, 172800>,
     "How long after a hook's start its heartbeats stop. Negative means for as long as AWS allows."},
    {"complete-lifecycle-action-delay-seconds", "SECONDS", "-1", of_queue<&queue::Settings::completion_delay>,
     "A pause before each hook is completed. Negative means none."},
});

constexpr auto aws_options = std::to_array<Option>({
    {"metadata-url", "URL", "http://169.254.169.254", set<&Settings::aws, &aws::Settings::metadata_url>,
     "The instance metadata service. It is never reached through a proxy.", "INSTANCE_METADATA_URL"},
    {"aws-endpoint", "URL", "", set<&Settings::aws, &aws::Settings::endpoint>,
     "Where to send all calls to AWS APIs, in place of AWS. The agent makes none."},
    {"aws-region", "REGION", "", set<&Settings::aws, &aws::Settings::region>,
     "By default: the one in the queue's URL, AWS_DEFAULT_REGION, then the profile's."},
    {"aws-credentials", "SOURCE", "", set_key_source,
     "The only source of credentials to use: environment, web-identity, shared-files, container or node-role. By "
     "default, the first of these that is set up.",
     "-"},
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
     "The grace period for every pod. Negative means each pod's own. A deadline shortens either.", "", "grace-period"},
    {"at-deadline", "ACTION", "delete", policy<&Policy::at_deadline>,
     "What to do with a pod whose eviction is still refused at its last safe moment: delete or wait."},
    {"volume-detach-timeout", "DURATION", "2m", policy<&Policy::volume_detach_timeout>,
     "How long to wait for the volumes of drained pods to detach. 0s turns the wait off."},
    {"load-balancer-drain-time", "DURATION", "0s", policy<&Policy::load_balancer_drain_time>,
     "The least time from a drain's start to its end, for load balancers to drop the node."},
});

constexpr auto webhook_options = std::to_array<Option>({
    {"webhook-url", "URL", "", set<&Settings::webhook, &report::WebhookSettings::url>,
     "Where to post when a drain ends or its deadline passes."},
    {"webhook-headers", "JSON", R"({"Content-type":"application/json"})", set_webhook_headers, "The post's headers."},
    {"webhook-proxy", "URL", "", set<&Settings::webhook, &report::WebhookSettings::proxy>, "The proxy for it."},
    {"webhook-template", "TEXT",
     R"({"text":"[NTH][Instance Interruption] EventID: {{ .EventID }} - Kind: {{ .Kind }} - Instance: {{ .InstanceID }})"
     R"( - Node: {{ .NodeName }} - Description: {{ .Description }} - Start Time: {{ .StartTime }}"})",
     set<&Settings::webhook, &report::WebhookSettings::text>, "Its body, as a Go template."},
    {"webhook-template-file", "FILE", "", set<&Settings::webhook, &report::WebhookSettings::file>,
     "A file with the template, which wins over --webhook-template."},
});

constexpr auto nth_options = std::to_array<Option>({
    {"enable-sqs-termination-draining", "", "false", set<&Settings::nth, &NthSettings::queue_mode>,
     "With no command: be the controller, and not the agent."},
    {"ignore-daemon-sets", "", "true", policy_unless<&Policy::waits_for_daemons>,
     "If false, DaemonSet pods hold the drain up until their last safe moment."},
    {"delete-local-data", "", "true", policy_unless<&Policy::waits_for_local_data>,
     "If false, so do pods with an emptyDir."},
    {"workers", "COUNT", "0", set<&Settings::nth, &NthSettings::workers>,
     "If above 0: how many drains that can wait run at a time, in the whole cluster."},
    {"kube-api-qps", "COUNT", "0", set<&Settings::nth, &NthSettings::requests_per_second>,
     "If above 0: the most requests a second to the API server."},
    {"kube-api-burst", "COUNT", "0", set<&Settings::nth, &NthSettings::request_burst>,
     "The burst above that rate. If only one of the two is set, the other is NTH's 5 or 10."},
    {"uptime-from-file", "FILE", "/proc/uptime", set<&Settings::nth, &NthSettings::uptime_file>,
     "Where the agent learns whether the node has rebooted since NTH cordoned it."},
    {"kubernetes-events-extra-annotations", "LIST", "", set<&Settings::nth, &NthSettings::event_annotations>,
     "Annotations for every Event, as key=value,key=value."},
    {"log-format-version", "COUNT", "1", set_log_format,
     "With no command: 2 adds the monitor to the line about a drain."},
    {"metadata-tries", "COUNT", "3", only_check<std::size_t>, "No effect: polling never gives up."},
    {"use-provider-id", "", "false", only_check<bool>, "No effect: the queue's nodes are always found by providerID."},
    {"use-apiserver-cache", "", "false", only_check<bool>, "No effect."},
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

constexpr auto log_options = std::to_array<Option>({
    {"log-level", "LEVEL", "info", set<&Settings::log_level>, "debug, info, warn or error."},
    {"json-logging", "", "false", set<&Settings::json_logging>, "Log one JSON object a line."},
});

constexpr auto reporting_options = std::to_array<Option>({
    {"emit-kubernetes-events", "", "true", set<&Settings::emit_events>, "Record Events on the Node."},
    {"enable-prometheus-server", "", "false", set<&Settings::metrics>, "Serve /metrics."},
    {"prometheus-server-port", "PORT", "9092", set<&Settings::metrics_port>, "The port of the metrics."},
    {"enable-probes-server", "", "false", set<&Settings::probes>,
     "Serve the liveness probe, and /readyz, which fails while a notice could be missed."},
    {"probes-server-port", "PORT", "8080", set<&Settings::probes_port>, "The port of the probes."},
    {"probes-server-endpoint", "PATH", "/healthz", set_probes_endpoint, "The path of the liveness probe."},
    {"listen-address", "IP", "", set_listen_address, "The address to serve on. By default, all of them."},
});

constexpr auto groups = std::to_array<OptionGroup>({
    {"This process", for_all, process_options},
    {"The agent", for_agent, agent_options},
    {"The controller", for_controller, controller_options},
    {"The controller's queue", for_controller, queue_options},
    {"The controller's machines", for_controller, machine_options},
    {"The controller's operator", for_controller, operator_options},
    {"Notices", for_daemons, notice_options},
    {"The drain", for_daemons, drain_options},
    {"Webhooks", for_daemons, webhook_options},
    {"From aws-node-termination-handler (NTH)", for_daemons, nth_options},
    {"The cluster", for_all, cluster_options},
    {"AWS", for_all, aws_options},
    {"Logs", for_all, log_options},
    {"Events, metrics and probes", for_daemons, reporting_options},
});

}  // namespace

std::string variable_for(std::string_view flag) {
  std::string derived(flag);
  std::ranges::transform(derived, derived.begin(),
                         [](char c) { return c == '-' ? '_' : static_cast<char>(c - 'a' + 'A'); });
  return derived;
}

std::string Option::variable_name() const {
  if (variable.empty()) {
    return variable_for(name);
  }
  return variable == "-" ? "" : std::string(variable);
}

std::span<const OptionGroup> option_groups() { return groups; }

}  // namespace lifeboat::cli

#include "app/options.hpp"

#include <algorithm>
#include <array>

#include "app/setters.hpp"

namespace lifeboat::app {
namespace {

// Each group has its title, its commands and its options. The columns are the fields of Option: name, value, default,
// effect, help and, where it is irregular, the variable.
// clang-format off
constexpr std::initializer_list<OptionGroup> all_groups = {
  {"Choosing nodes", for_named_nodes | for_pause, {
    {"selector", "SELECTOR", "", set_selector, "The nodes with these labels, as kubectl takes them.", "-", "l"},
  }},
  {"Saying why", for_pause | for_drain | for_reboot | for_restore | for_retry | for_fence, {
    {"reason", "TEXT", "", of_command<&CommandSettings::reason>,
     "Why, for whoever finds the pause or reads the history. It is stored with your name. A pause requires it.", "-"},
  }},
  {"Pausing", for_pause, {
    {"for", "DURATION", "", of_command<&CommandSettings::pause_length>,
     "How long it lasts. By default, until it is lifted.", "-"},
  }},
  {"Resuming", for_resume, {
    {"all", "", "false", of_command<&CommandSettings::lifts_all>, "Lift every Pause, whoever made it.", "-"},
  }},
  {"Cleaning up", for_cleanup, {
    {"uninstalled-deployment", "NAME", "", of_command<&CommandSettings::uninstalled>,
     "Do nothing while the controller's Deployment of this name exists. If another install leads, remove only this "
     "one's marks."},
  }},
  {"Rebooting nodes", for_reboot, {
    {"force", "", "false", of_command<&CommandSettings::is_forced>,
     "Evict pods that have no controller, or an emptyDir on disk. Without it, they stay through the reboot.", "-"},
    {"max-unavailable", "NUMBER", "1", of_command<&CommandSettings::max_unavailable>,
     "How many of the nodes may be down at a time, for any reason: a count, or a percentage.", "-"},
  }},
  {"Rebooting this machine", for_signal_reboot, {
    {"boot-id", "ID", "", of_command<&CommandSettings::boot_id>,
     "The boot that is to end. On any other, nothing is done. It is required.", "-"},
  }},
  {"Planning", for_plan, {
    {"notice", "DURATION", "2m", of_command<&CommandSettings::notice>,
     "The time from the notice to the deadline, or none.", "-"},
    {"fail-on-risk", "", "false", of_command<&CommandSettings::fail_on_risk>, "Exit with 3 if any pod would be hurt.",
     "-"},
  }},
  {"Draining by hand", for_drain, {
    {"deadline", "DURATION", "", set_deadline,
     "Have each node's pods gone this long after its turn comes, past their budgets if need be. With none, no budget "
     "is ever passed.",
     "-"},
    {"force", "", "false", set<&Settings::command, &CommandSettings::consent, &Consent::unmanaged_pods>,
     "Evict pods that have no controller, which nothing will re-create. Without it, the drain does not begin while a "
     "node has one.",
     "-"},
    {"delete-emptydir-data", "", "false", set<&Settings::command, &CommandSettings::consent, &Consent::local_data>,
     "Evict pods that have an emptyDir on disk, whose data is lost.", "-", "delete-local-data"},
    {"ignore-daemonsets", "", "true", of_command<&CommandSettings::ignores_daemon_sets>,
     "Leave DaemonSets' pods where they are. If false, the drain does not begin while a node has one.", "-"},
    {"detach", "", "false", of_command<&CommandSettings::detaches>,
     "Leave the nodes to the controller, which drains each in its turn, and exit.", "-"},
    {"disable-eviction", "", "false", of_command<&CommandSettings::skips_eviction>,
     "Delete the pods in place of evicting them, so that no disruption budget is asked.", "-"},
  }},
  {"During a Pause", for_drain | for_fence, {
  {"ignore-pause", "", "false", of_command<&CommandSettings::ignores_pause>,
   "Drain or fence this one node even though a Pause covers it.", "-"},
}},
{"Waiting", for_drain | for_reboot, {
    {"timeout", "DURATION", "0s", of_command<&CommandSettings::timeout>,
     "Stop waiting after this long, and exit with 4. It forces nothing. 0s means never.", "-"},
  }},
  {"The rest of kubectl drain's flags", for_drain, {
    {"chunk-size", "COUNT", "0", only_check<std::size_t>, "No effect.", "-"},
    {"pod-selector", "SELECTOR", "", refuse_pod_selector, "Refused: a drain is of the whole node.", "-"},
  }, for_drain},
  {"Watching", for_status, {
    {"watch", "", "false", of_command<&CommandSettings::watch>, "Keep showing changes.", "-", "w"},
  }},
  {"History", for_history, {
    {"since", "DURATION", "", of_command<&CommandSettings::since>,
     "How far back to look. By default 24h, or for a node as far as there is history.", "-"},
  }},
  {"Output", for_reboot | for_plan | for_drain | for_status | for_history | for_check, {
    {"output", "FORMAT", "", set_output, "json, or wide for more detail.", "-", "o"},
  }},
  {"Dry runs", for_daemons | for_reboot | for_cleanup | for_drain | for_restore | for_pause | for_resume |
                 for_retry | for_fence, {
    {"dry-run", "", "false", set_dry_run,
     "Say what would be done, and change nothing anywhere. With --dry-run=server, drain also asks the API server what "
     "it would refuse."},
  }},
  {"This process", for_daemons | for_cleanup, {
    {"node-name", "NAME", "", set_node_name,
     "The Node that this process runs on. The agent needs it. With it, a controller hands its Lease over before that "
     "node goes."},
    {"pod-name", "NAME", "", policy<&EvacuatorPolicy::own_pod_name>,
     "This process's own pod. The agent leaves it running, and the controller evicts it last."},
    {"pod-namespace", "NAME", "", set_namespace,
     "That pod's namespace, where the controller keeps its Lease. For the controller, by default that of its "
     "credentials.",
     "NAMESPACE"},
  }},
  {"The agent", for_agent, {
    {"cloud", "CLOUD", "", set_cloud,
     "Whose metadata service to read: aws, azure, gcp or none. By default, the Node's providerID says."},
    {"gcp-preemption-notice", "DURATION", "", policy<&EvacuatorPolicy::gcp_preemption_notice>,
     "The preemption notice that the VM was created with: 0s or 120s. Without it, the VM is known to have 30s once its "
     "node begins to shut down."},
    {"reboot-sentinel", "FILE", "", set<&Settings::reboot_sentinel>,
     "Keep the Node's condition RebootRequired True while this file exists."},
    {"reboot-sentinel-delay", "DURATION", "10m", set<&Settings::reboot_sentinel_delay>,
     "How long the file must have gone unmodified before it counts, since packages write it in mid-install."},
    {"report-only", "", "false", set<&Settings::report_only>,
     "Only record notices, through nodes/status, and leave the evacuation to the controller."},
  }},
  {"The controller", for_controller, {
    {"leader-elect", "", "true", set<&Settings::leader_elect>,
     "Act only while holding the Lease. Turn it off only for a lone replica."},
    {"leader-election-id", "NAME", "lifeboat", set_lease_name,
     "The Lease's name. The ConfigMap of open hooks is NAME-hooks."},
    {"stalled-drain-timeout", "DURATION", "10m", policy<&EvacuatorPolicy::stalled_drain_timeout>,
     "After this long without progress a drain says so, and no longer holds up a repair or counts against --workers. "
     "0s means never."},
    {"history-retention", "DURATION", "7d", set<&Settings::history_retention>,
     "How long each Evacuation is kept. With 0s, none is written or deleted."},
  }},
  {"The eviction guard", for_controller | for_check, {
    {"enable-eviction-guard", "", "false", set<&Settings::eviction_guard>,
     "Serve the webhook that protects workloads from other tools' drains. Its Service, its Secret and its "
     "ValidatingWebhookConfiguration are named after the Lease, as NAME-guard."},
    {"eviction-guard-max-hold", "DURATION", "5m", set<&Settings::eviction_guard_max_hold>,
     "The longest that it holds one eviction. With 0s it holds none, and only records the drains."},
    {"eviction-guard-port", "PORT", "8443", set<&Settings::eviction_guard_port>, "The port of the webhook."},
  }, for_check},
  {"Pacing", for_controller | for_drain | for_plan, {
    {"max-concurrent-drains", "NUMBER", "10%", set<&Settings::limits, &Limits::max_in_group>,
     "How many nodes of a group are drained at a time, where the drain can wait: a count, or a percentage, which is "
     "rounded down but at least 1."},
    {"node-group-label", "LIST",
     "karpenter.sh/nodepool, eks.amazonaws.com/nodegroup, kops.k8s.io/instancegroup, cloud.google.com/gke-nodepool, "
     "kubernetes.azure.com/agentpool, cluster.x-k8s.io/deployment-name, cluster.x-k8s.io/pool-name",
     set<&Settings::limits, &Limits::group_labels>,
     "The first of these labels that a node or its Machine has names its group. Failing that its MachineSet does, and "
     "the rest are one group."},
  }},
  {"The controller's queue", for_controller | for_check, {
    {"queue-url", "URL", "", set_queue_url, "The SQS queue to read notices and lifecycle hooks from."},
    {"check-tag-before-draining", "", "true", of_queue<&queue::Settings::check_tag>,
     "Act only on instances that have the managed tag.", "", "check-asg-tag-before-draining"},
    {"managed-tag", "KEY", queue::default_managed_tag, of_queue<&queue::Settings::managed_tag>,
     "That tag's key. Its value does not matter.", "", "managed-asg-tag"},
    {"lifecycle-hook-names", "LIST", "", of_queue<&queue::Settings::hook_names>,
     "The lifecycle hooks that are Lifeboat's to complete. By default those with lifeboat in their name, or all of a "
     "group that has none such, but for launches into a warm pool."},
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
  }, for_check},
  {"The controller's machines", for_controller | for_check, {
    {"machine-api", "API", "", set_machine_api,
     "openshift or cluster-api: drain each deleted Machine behind a pre-drain hook, and delete the Machine of a spot "
     "node that is being reclaimed."},
    {"drain-on-node-deletion", "", "false", set<&Settings::drain_on_node_deletion>,
     "Hold each deleted Node with a finalizer, drain it, and then end its machine."},
    {"enable-node-repair", "", "false", set<&Settings::repair>,
     "Repair the nodes that stay broken, as RepairPolicies say."},
    {"enable-maintenance", "", "false", set<&Settings::maintenance>,
     "Take pools through reboots and other steps, as Maintenances say."},
    {"prometheus-url", "URL", "", set<&Settings::prometheus_url>,
     "The Prometheus that a Maintenance's holdWhile asks."},
  {"prometheus-token-file", "FILE", "", set<&Settings::prometheus_token_file>,
   "A file with a bearer token for it, which is read for each query."},
  {"prometheus-ca-file", "FILE", "", set<&Settings::prometheus_ca_file>,
   "The authority that has signed its certificate. By default, the system's."},
    {"enable-instance-status-checks", "", "false", set<&Settings::status_checks>,
     "Show an instance, host or volume that EC2 finds impaired as the Node condition InstanceHealthy."},
    {"instance-status-check-interval", "DURATION", "30s", set_status_check_interval, "How often EC2 is asked."},
  }, for_check},
  {"Which cluster this is", for_controller | for_cleanup, {
    {"cluster-name", "NAME", "", set_cluster_name,
     "The cluster's name in Cluster API, which confines Lifeboat to its Machines. In its instances' tags, it shows a "
     "lifecycle hook to be this cluster's when neither the instance nor its group has a Node."},
    {"cluster-namespace", "NAME", "", set<&Settings::scope, &providers::Scope::namespace_name>,
     "The namespace of the cluster's Machines. By default, any."},
    {"management-kubeconfig", "FILE", "", set<&Settings::scope, &providers::Scope::management_kubeconfig>,
     "The credentials for a management cluster, if the Machines are there."},
  }},
  {"The controller's operator", for_controller, {
    {"agent-image", "IMAGE", "", set<&Settings::agents, &node_agents::Settings::image>,
     "Turns the operator on: each NodeAgent gets a DaemonSet of this image, in the controller's namespace."},
    {"agent-image-pull-policy", "POLICY", "", set_pull_policy,
     "Always, IfNotPresent or Never. By default, Kubernetes decides."},
    {"agent-image-pull-secrets", "LIST", "", set<&Settings::agents, &node_agents::Settings::pull_secrets>,
     "The names of the Secrets to pull it with."},
    {"agent-service-account", "NAME", "lifeboat-agent", set<&Settings::agents, &node_agents::Settings::service_account>,
     "The agents' service account."},
    {"agent-env", "JSON", "", set_agent_environment,
     "More variables for the agents, as the list in a container's env."},
    {"deploy-agents-in-dry-run", "", "false", set<&Settings::agents, &node_agents::Settings::deploys_in_dry_run>,
     "Keep the agents' DaemonSets, and the NodeAgents' status, even with --dry-run."},
  }},
  {"Notices", for_daemons, {
    {"enable-spot-interruption-draining", "", "true", policy<&EvacuatorPolicy::drain_on_spot>,
     "Drain on a spot interruption."},
    {"enable-scheduled-event-draining", "", "true", policy<&EvacuatorPolicy::drain_on_maintenance>,
     "Drain before scheduled maintenance."},
    {"enable-asg-lifecycle-draining", "", "true", policy<&EvacuatorPolicy::drain_on_lifecycle>,
     "Drain when the Auto Scaling group terminates the instance."},
    {"enable-rebalance-monitoring", "", "false", policy<&EvacuatorPolicy::cordon_on_rebalance>,
     "Cordon on a rebalance recommendation, which is otherwise only reported."},
    {"enable-rebalance-draining", "", "false", policy<&EvacuatorPolicy::drain_on_rebalance>,
     "Drain on a rebalance recommendation."},
    {"rebalance-expiry", "DURATION", "1h", policy<&EvacuatorPolicy::rebalance_expiry>,
     "How long after a rebalance recommendation the node is restored."},
    {"rebalance-min-node-age", "DURATION", "0s", policy<&EvacuatorPolicy::rebalance_min_node_age>,
     "Act on a rebalance recommendation only once the node is this old, so that replacements are not drained in turn."},
    {"maintenance-lead-time", "DURATION", "1h", policy<&EvacuatorPolicy::maintenance_lead_time>,
     "How long before scheduled maintenance the drain starts."},
    {"maintenance-lead-time-by-code", "LIST", "", policy<&EvacuatorPolicy::maintenance_lead_times>,
     "Lead times for particular events, such as instance-retirement=72h,instance-stop=never. With never, the event "
     "is only reported."},
    {"node-termination-grace-period", "SECONDS", "120", policy<&EvacuatorPolicy::node_termination_grace>,
     "The time that a drain gets when the node is going away and the notice does not say when. Only if it is given "
     "does it cut a grace period or pass a budget."},
  }},
  {"The drain", for_daemons, {
    {"cordon-only", "", "false", policy<&EvacuatorPolicy::cordon_only>, "Cordon in place of every drain."},
    {"taint-node", "", "false", rule<&DrainRules::taint_node>, "Taint the node as well as cordoning it."},
    {"taint-effect", "EFFECT", "NoSchedule", set_taint_effect,
     "That taint's effect: NoSchedule, PreferNoSchedule or NoExecute. With NoExecute, Kubernetes itself deletes the "
     "pods, past their budgets."},
    {"exclude-from-load-balancers", "", "false", rule<&DrainRules::exclude_from_load_balancers>,
     "Label the node, before a drain, so that cloud load balancers drop it."},
    {"enable-out-of-service-taint", "", "false", rule<&DrainRules::out_of_service_taint>,
     "Add the out-of-service taint once the node is drained."},
    {"volume-detach-timeout", "DURATION", "2m", rule<&DrainRules::volume_detach_timeout>,
     "How long to wait for the volumes of drained pods to detach. 0s turns the wait off."},
    {"load-balancer-drain-time", "DURATION", "0s", rule<&DrainRules::load_balancer_drain_time>,
     "The time that load balancers need to drop the node. With --exclude-from-load-balancers, evictions wait for it. "
     "Otherwise only the drain's end does."},
  }},
  {"Stopping pods", for_daemons | for_drain | for_plan, {
    {"pod-termination-grace-period", "SECONDS", "-1", rule<&DrainRules::pod_grace>,
     "The grace period for every pod. Negative means each pod's own. A deadline shortens either.", "", "grace-period"},
    {"skip-wait-for-delete-timeout", "SECONDS", "0", rule<&DrainRules::skip_wait>,
     "If above 0, a pod that is this long past its deletion time counts as gone. Otherwise that takes a minute on a "
     "node that is not Ready, and never happens on one that is."},
    {"settle-timeout", "DURATION", "10m", rule<&DrainRules::settle_timeout>,
     "How long the next node waits for the workloads that a drain has moved to be Ready again. 0s turns the wait off."},
  }},
  {"Keeping workloads serving", for_daemons | for_drain | for_plan | for_reboot, {
    {"replace-first", "", "true", only_check<bool>,
     "For a Deployment whose every Ready replica is on a node that is being drained: start each pod's replacement, and "
     "evict the pod only once that is Ready. If it is given, a replacement that finds no node is waited for too."},
    {"make-room", "", "false", rule<&DrainRules::make_room>,
     "Evict each pod only once the scheduler has placed a placeholder of its size, for which an autoscaler adds a node "
     "if need be. On a rebalance recommendation, ask for that room ahead."},
  }},
  {"Making room", for_daemons | for_drain, {
    {"placeholder-image", "IMAGE", "", policy<&EvacuatorPolicy::placeholder_image>,
     "An image that idles, such as Kubernetes' pause, for placeholders to run. By default they start no container."},
  }},
  {"The deadline", for_daemons | for_plan, {
    {"at-deadline", "ACTION", "delete", policy<&EvacuatorPolicy::at_deadline>,
     "What to do with a pod whose eviction is still refused at its last safe moment: delete or wait."},
  }},
  {"Webhooks", for_daemons, {
    {"webhook-url", "URL", "", set<&Settings::webhook, &report::WebhookSettings::url>,
     "Where to post when a drain ends or its deadline passes."},
    {"webhook-headers", "JSON", R"({"Content-type":"application/json"})", set_webhook_headers, "The post's headers."},
    {"webhook-proxy", "URL", "", set_webhook_proxy, "The proxy for it: http, https or socks5."},
    {"webhook-template", "TEXT", report::default_template, set_webhook_template, "Its body, as a Go template."},
    {"webhook-template-file", "FILE", "", set<&Settings::webhook, &report::WebhookSettings::file>,
     "A file with the template, which wins over --webhook-template."},
  }},
  {"From aws-node-termination-handler (NTH)", for_daemons, {
    {"enable-sqs-termination-draining", "", "false", set<&Settings::nth, &nth::Settings::queue_mode>,
     "With no command: be the controller, and not the agent."},
    {"ignore-daemon-sets", "", "true", rule_unless<&DrainRules::waits_for_daemons>,
     "If false, DaemonSet pods hold the drain up until their last safe moment."},
    {"delete-local-data", "", "true", rule_unless<&DrainRules::waits_for_local_data>,
     "If false, so do pods with an emptyDir."},
    {"workers", "COUNT", "0", set<&Settings::nth, &nth::Settings::workers>,
     "If above 0: how many drains that can wait run at a time, in the whole cluster."},
    {"kube-api-qps", "COUNT", "0", set<&Settings::nth, &nth::Settings::requests_per_second>,
     "If above 0: the most requests a second to the API server."},
    {"kube-api-burst", "COUNT", "0", set<&Settings::nth, &nth::Settings::request_burst>,
     "The burst above that rate. If only one of the two is set, the other is NTH's 5 or 10."},
    {"uptime-from-file", "FILE", "/proc/uptime", set<&Settings::nth, &nth::Settings::uptime_file>,
     "Where the agent learns whether the node has rebooted since NTH cordoned it."},
    {"kubernetes-events-extra-annotations", "LIST", "", set<&Settings::nth, &nth::Settings::event_annotations>,
     "Annotations for every Event, as key=value,key=value."},
    {"log-format-version", "COUNT", "1", set_log_format,
     "With no command: 2 adds the monitor to the line about a drain."},
    {"metadata-tries", "COUNT", "3", only_check<std::size_t>, "No effect: polling never gives up."},
    {"use-provider-id", "", "false", only_check<bool>,
     "No effect: the queue's nodes are found by providerID, or else by name or address."},
    {"use-apiserver-cache", "", "false", only_check<bool>, "No effect."},
  }},
  {"The cluster", for_all, {
    {"kubeconfig", "FILE", "", kubernetes<&kube::ConfigSources::kubeconfig>,
     "The credentials to use. By default: the files in KUBECONFIG, ~/.kube/config, then the pod's service account, "
     "which the agent and the controller prefer to ~/.kube/config.",
     "-"},
    {"context", "NAME", "", kubernetes<&kube::ConfigSources::context>,
     "The kubeconfig context to use, in place of the current one.", "-"},
  }, for_signal_reboot},
  {"In a pod", for_all, {
    {"kubernetes-service-host", "HOST", "", kubernetes<&kube::ConfigSources::service_host>,
     "The API server, for a pod's service account. Kubernetes sets the variable."},
    {"kubernetes-service-port", "PORT", "", kubernetes<&kube::ConfigSources::service_port>, "That server's port."},
  }, for_people | for_signal_reboot, true},
  {"AWS", for_all, {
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
  }, for_people | for_signal_reboot, true},
  {"Logs", for_all, {
    {"log-level", "LEVEL", "info", set<&Settings::log_level>, "debug, info, warn or error."},
    {"json-logging", "", "false", set<&Settings::json_logging>, "Log one JSON object a line."},
  }, for_people | for_signal_reboot},
  {"The namespace", for_people | for_cleanup, {
    {"namespace", "NAME", "", set_default_namespace,
     "For history, only the pods of this namespace, and for check, the install in it. A drain is of all namespaces.",
     "-", "n"},
  }, ~(for_history | for_check)},
  {"The rest of kubectl's global flags", for_people | for_cleanup, {
    {"cluster", "NAME", "", kubernetes<&kube::ConfigSources::cluster>, "The kubeconfig's cluster to use.", "-"},
    {"user", "NAME", "", kubernetes<&kube::ConfigSources::user>, "The kubeconfig's user to use.", "-"},
    {"server", "URL", "", kubernetes<&kube::ConfigSources::server>, "The API server.", "-", "s"},
    {"certificate-authority", "FILE", "", kubernetes<&kube::ConfigSources::certificate_authority>,
     "The authority that has signed its certificate.", "-"},
    {"tls-server-name", "NAME", "", kubernetes<&kube::ConfigSources::tls_server_name>,
     "The name that its certificate must have.", "-"},
    {"insecure-skip-tls-verify", "", "false", kubernetes<&kube::ConfigSources::skips_verification>,
     "Accept any certificate.", "-"},
    {"token", "TOKEN", "", kubernetes<&kube::ConfigSources::token>, "A bearer token.", "-"},
    {"client-certificate", "FILE", "", kubernetes<&kube::ConfigSources::client_certificate>, "A client certificate.",
     "-"},
    {"client-key", "FILE", "", kubernetes<&kube::ConfigSources::client_key>, "Its key.", "-"},
    {"username", "NAME", "", kubernetes<&kube::ConfigSources::username>, "A name for basic authentication.", "-"},
    {"password", "TEXT", "", kubernetes<&kube::ConfigSources::password>, "Its password.", "-"},
    {"as", "NAME", "", kubernetes<&kube::ConfigSources::as_user>, "A user to act as.", "-"},
    {"as-uid", "UID", "", kubernetes<&kube::ConfigSources::as_uid>, "That user's UID.", "-"},
    {"as-group", "NAME", "", set_groups_to_act_as, "One of that user's groups. It can be repeated.", "-", "", true},
    {"request-timeout", "DURATION", "0", kubernetes<&kube::ConfigSources::request_timeout>,
     "How long to wait for each request. With 0 that is 15s, and longer for a server that has been slow.", "-"},
    {"v", "COUNT", "0", set_verbosity, "From 4 on, as --log-level=debug.", "-"},
    {"cache-dir", "FOLDER", "", only_check<std::string>, "No effect.", "-"},
    {"disable-compression", "", "false", only_check<bool>, "No effect.", "-"},
    {"kuberc", "FILE", "", kubernetes<&kube::ConfigSources::kuberc>,
     "The file whose credentialPluginPolicy says which exec plugins may run. By default KUBERC, or ~/.kube/kuberc.",
     "-"},
    {"log-flush-frequency", "DURATION", "0s", only_check<Duration>, "No effect.", "-"},
    {"match-server-version", "", "false", only_check<bool>, "No effect.", "-"},
    {"profile", "NAME", "", only_check<std::string>, "No effect.", "-"},
    {"profile-output", "FILE", "", only_check<std::string>, "No effect.", "-"},
    {"vmodule", "LIST", "", only_check<std::string>, "No effect.", "-"},
    {"warnings-as-errors", "", "false", only_check<bool>, "No effect.", "-"},
  }, for_all},
  {"Events, metrics and probes", for_daemons, {
    {"emit-kubernetes-events", "", "true", set<&Settings::emit_events>, "Record Events on the Node, and on each workload that is moved."},
    {"events-in-dry-run", "", "false", set<&Settings::posts_events_in_dry_run>,
     "With --dry-run: record what a notice would do to each pod, as Events on the Node. An agent then does so even with "
     "--report-only."},
    {"enable-prometheus-server", "", "false", set<&Settings::metrics>, "Serve /metrics."},
    {"prometheus-server-port", "PORT", "9092", set<&Settings::metrics_port>, "The port of the metrics."},
    {"enable-probes-server", "", "false", set<&Settings::probes>,
     "Serve the liveness probe, and /readyz, which fails while a notice could be missed."},
    {"probes-server-port", "PORT", "8080", set<&Settings::probes_port>, "The port of the probes."},
    {"probes-server-endpoint", "PATH", "/healthz", set_probes_endpoint, "The path of the liveness probe."},
    {"listen-address", "IP", "", set_listen_address, "The address to serve on. By default, all of them."},
  }},
};
// clang-format on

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

std::span<const OptionGroup> option_groups() { return all_groups; }

}  // namespace lifeboat::app

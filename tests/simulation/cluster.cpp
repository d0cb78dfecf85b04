#include "cluster.hpp"

#include <fmt/core.h>

#include "dossiers.hpp"

namespace lifeboat::simulation {
namespace {

constexpr Duration node_monitor_grace = 40s;
constexpr Duration time_to_run_job = 10s;
// Only placeholders come to it, and only after the relief.
constexpr std::string_view added_by_autoscaler = "new-node";
constexpr Duration time_to_notice_lost_instance = 30s;

json::array owned_by(std::string_view kind, std::string_view name) {
  json::array owners;
  owners.emplace_back(
      json::object{{"apiVersion", "apps/v1"}, {"kind", kind}, {"name", name}, {"uid", name}, {"controller", true}});
  return owners;
}

json::object named(std::string_view name, std::string_view space) {
  json::object object;
  object["metadata"] = json::object{{"name", name}, {"namespace", space}};
  return object;
}

}  // namespace

Cluster::Cluster(Timeline& timeline, const Scenario& scenario, Store& store, Cloud& cloud)
    : timeline_(timeline), scenario_(scenario), store_(store), cloud_(cloud) {
  store.listeners.emplace_back([this](const Change& change) {
    if (change.kind != "leases") {
      look_soon();
    }
  });
  for (const Instance& instance : cloud.instances) {
    tend_node(instance);
  }
  std::ranges::for_each(scenario.apps, [this](const App& app) { add_app(app); });
  if (scenario.repair) {
    json::value policy = nested({"metadata", "name"}, "all");
    policy.as_object()["spec"] = scenario.repair->spec;
    store.create("repairpolicies", policy);
  }
  if (scenario.repair || !scenario.maintenance.is_null()) {
    for (const std::string_view name : {"fix", "fence", scenario.has_reboot_job ? "lifeboat-reboot" : "unused"}) {
      json::object pod_template = named(name, "lifeboat");
      pod_template["template"] = nested({"spec", "containers"}, json::array{json::object{{"name", name}}});
      store.create("podtemplates", pod_template);
    }
  }
  reconcile();
  send_heartbeat();
}

void Cluster::look_soon() {
  if (looks_.empty() || *looks_.begin() > timeline_.now() + 300ms) {
    has_reached(timeline_.now() + timeline_.dice.between(5ms, 300ms));
  }
}

// If not, there is another look then.
bool Cluster::has_reached(Time time) {
  if (time > timeline_.now() && looks_.insert(time).second) {
    timeline_.at(time, [this, time] {
      looks_.erase(time);
      reconcile();
    });
  }
  return time <= timeline_.now();
}

void Cluster::stop_blocking() {
  blocks_ = false;
  for (const auto& [name, budget] : Objects(store_.all("poddisruptionbudgets"))) {
    store_.remove("poddisruptionbudgets", name);
  }
  for (const auto& [name, pod] : Objects(store_.all("pods"))) {
    if (is_protected(pod)) {
      store_.patch("pods", name, nested({"metadata", "annotations", safe_to_evict}, "true"));
    }
  }
  look_soon();
}

void Cluster::register_again(const Instance& instance) {
  store_.remove("nodes", instance.node);
  registered_.erase(instance.node);
  tend_node(instance);
}

void Cluster::reconcile() {
  for (Instance& instance : cloud_.instances) {
    tend_node(instance);
    tend_machine(instance);
  }
  for (const auto& [name, pod] : Objects(store_.all("pods"))) {
    tend_pod(pod);
  }
  for (const auto& [name, job] : Objects(store_.all("jobs"))) {
    tend_job(job);
  }
  for (const App& app : scenario_.apps) {
    tend_gang(app);
    tend_stateful_set(app);
    tend_replicas(app);
    tend_budget(app);
  }
}

// Each makes Lifeboat's copy of a Node out of date.
void Cluster::send_heartbeat() {
  timeline_.after(timeline_.dice.between(1s, 40s), [this] {
    const int last = static_cast<int>(cloud_.instances.size()) - 1;
    const Instance& instance = cloud_.instances[static_cast<std::size_t>(timeline_.dice.between(0, last))];
    if (!instance.silent_since && store_.find("nodes", instance.node)) {
      store_.patch("nodes", instance.node, nested({"status", "heartbeat"}, json::value(format_time(timeline_.now()))));
    }
    send_heartbeat();
  });
}

void Cluster::register_node(const Instance& instance) {
  const json::value provider_id("aws:///us-east-1a/" + instance.id);
  json::value node = nested({"spec", "providerID"}, provider_id);
  node.as_object()["status"] = nested({"nodeInfo", "bootID"}, json::value(std::to_string(instance.boots)));
  json::object& metadata = node.as_object()["metadata"].emplace_object();
  metadata["name"] = instance.node;
  json::object& labels = metadata["labels"].emplace_object();
  labels["eks.amazonaws.com/nodegroup"] = std::to_string(instance.number % scenario_.groups);
  if (instance.number < scenario_.control_planes) {
    labels["node-role.kubernetes.io/control-plane"] = "";
  }
  if (scenario_.has_machines()) {
    metadata["annotations"].emplace_object()["cluster.x-k8s.io/machine"] = instance.node;
  }
  store_.create("nodes", node);
  for (const App& app : scenario_.apps) {
    if (app.kind == "Job" && instance.number >= scenario_.nodes) {
      add_pod(app, instance.node, false);
    }
  }
  if (!scenario_.has_machines()) {
    return;
  }
  json::object machine = named(instance.node, "machines");
  machine["apiVersion"] = "cluster.x-k8s.io/v1beta1";
  machine["metadata"].as_object()["finalizers"].emplace_array().emplace_back("machine.cluster.x-k8s.io");
  if (instance.is_replaced) {
    machine["metadata"].as_object()["ownerReferences"] = owned_by("MachineSet", "workers");
  }
  machine["spec"] = nested({"providerID"}, provider_id);
  if (const auto timeout = scenario_.machine_drain_timeout) {
    machine["spec"].as_object()["nodeDrainTimeout"] = format_duration(*timeout);
  }
  machine["status"] = nested({"nodeRef", "name"}, json::value(instance.node));
  store_.create("machines", machine);
}

void Cluster::set_condition(const std::string& kind, const Object& object, std::string_view type,
                            std::string_view status) {
  if (object.status_of(type) != status) {
    json::array conditions;
    conditions.emplace_back(json::object{
        {"type", type}, {"status", status}, {"lastTransitionTime", format_whole_seconds(timeline_.now())}});
    store_.patch(kind, object.name(), nested({"status", "conditions"}, conditions));
  }
}

void Cluster::tend_node(const Instance& instance) {
  if (!instance.silent_since && has_reached(instance.joins) && registered_.insert(instance.node).second) {
    register_node(instance);
  }
  const Object node = store_.find("nodes", instance.node);
  if (!node) {
    return;
  }
  tend_taints(node);
  if (!instance.silent_since) {
    if (const std::string boot = std::to_string(instance.boots); node["status"]["nodeInfo"]["bootID"].text() != boot) {
      store_.patch("nodes", instance.node, nested({"status", "nodeInfo", "bootID"}, json::value(boot)));
    }
    set_condition("nodes", node, "KernelReady", instance.sickness.empty() ? "True" : "False");
    if (JsonView(scenario_.maintenance)["when"].exists()) {
      set_condition("nodes", node, "PatchesReady", instance.needs_patch ? "False" : "True");
    }
    set_condition("nodes", node, "Ready", "True");
  } else if (has_reached(*instance.silent_since + node_monitor_grace)) {
    set_condition("nodes", node, "Ready", "Unknown");
  }
  if (instance.state == "terminated" && has_reached(*instance.silent_since + time_to_notice_lost_instance)) {
    store_.begin_deleting(store_.find("machines", instance.node) ? "machines" : "nodes", instance.node);
  }
}

// The node controller rewrites the same list as Lifeboat does.
void Cluster::tend_taints(const Object& node) {
  constexpr std::string_view key = "node.kubernetes.io/unschedulable";
  const bool wanted = node["spec"]["unschedulable"].is_true();
  if (node.has_taint(key) == wanted) {
    return;
  }
  json::array taints;
  for (const JsonView taint : node["spec"]["taints"].items()) {
    if (taint["key"].text() != key) {
      taints.push_back(taint.copy());
    }
  }
  if (wanted) {
    taints.emplace_back(json::object{{"key", key}, {"effect", "NoSchedule"}});
  }
  store_.patch("nodes", node.name(), nested({"spec", "taints"}, taints));
}

// Cluster API's own drain is left out, so that it can hide nothing of Lifeboat's.
void Cluster::tend_machine(Instance& instance) {
  const Object machine = store_.find("machines", instance.node);
  if (!machine || !machine.is_deleted() || machine.annotation(machine_hook).exists()) {
    return;
  }
  cloud_.terminate(instance);
  if (instance.state == "terminated") {
    store_.begin_deleting("nodes", instance.node);
    store_.remove("machines", instance.node);
  }
}

// Its pod is left out. It runs once its node is up, be that long after it was made.
void Cluster::tend_job(const Object& job) {
  const JsonView pod = job["spec"]["template"]["spec"];
  Instance& instance = *cloud_.find(cloud_.instance_of(pod["nodeName"].text()).id);
  const Time made = *job["metadata"]["creationTimestamp"].time();
  if (job["status"].exists()) {
    return;
  }
  if (has_reached(made + Seconds{job["spec"]["activeDeadlineSeconds"].integer().value()})) {
    set_condition("jobs", job, "Failed", "True");
  } else if (!instance.silent_since && has_reached(made + time_to_run_job)) {
    const JsonView container = pod["containers"].items().at(0);
    Instance& subject = *cloud_.find(cloud_.instance_of(container["env"].items().at(0)["value"].text()).id);
    if (subject.number == scenario_.unlucky_node && scenario_.mishap == "job-fails" &&
        container["name"].text() != "lifeboat-reboot") {
      set_condition("jobs", job, "Failed", "True");
      return;
    }
    if (container["name"].text() == "fence") {
      cloud_.fence(subject);
    } else if (container["name"].text() == "fix") {
      instance.sickness = instance.sickness == "lasts" ? "lasts" : "";
    } else if (container["env"].items().at(1)["value"].text() == std::to_string(instance.boots)) {
      cloud_.reboot(instance);
    }
    set_condition("jobs", job, "Complete", "True");
  }
}

void Cluster::add_drain_rule(const App& app) {
  static const std::map<std::string, std::string> behaviors = {
      {"skip", "Skip"}, {"wait", "Wait"}, {"replace-first", "ReplaceFirst"}};
  json::value rule = nested({"spec", "podSelector", "matchLabels", "app"}, json::value(app.name));
  rule.at("spec").as_object()["behavior"] = behaviors.at(app.drain);
  rule.as_object()["metadata"] = nested({"name"}, json::value(app.name));
  store_.create("drainrules", rule);
}

void Cluster::add_app(const App& app) {
  if (app.has_replicas()) {
    const bool is_deployment = app.kind == "Deployment";
    json::object workload = named(app.name, app.name);
    json::value& spec = workload["spec"] = nested({"selector", "matchLabels", "app"}, json::value(app.name));
    spec.as_object()["replicas"] = std::ssize(app.nodes);
    spec.as_object()[is_deployment ? "strategy" : "updateStrategy"] =
        nested({"rollingUpdate", "maxUnavailable"}, app.max_unavailable);
    store_.create(is_deployment ? "deployments" : "statefulsets", workload);
  }
  if (app.has_drain_rule) {
    add_drain_rule(app);
  }
  if (app.min_available) {
    json::object budget = named(app.name, app.name);
    budget["spec"] = nested({"selector", "matchLabels", "app"}, json::value(app.name));
    store_.create("poddisruptionbudgets", budget);
  }
  for (int ordinal = 0; const int node : app.nodes) {
    add_pod(app, fmt::format("node{}", node), true,
            app.kind == "StatefulSet" ? fmt::format("{}-{}", app.name, ordinal++) : "");
  }
}

void Cluster::add_pod(const App& app, const std::string& node, bool is_running, const std::string& name) {
  json::object pod = named(name.empty() ? fmt::format("{}-{:03}", app.name, ++pods_made_) : name, app.name);
  json::object& metadata = pod["metadata"].as_object();
  metadata["labels"].emplace_object()["app"] = app.name;
  metadata["annotations"] = json::object{{app.has_drain_rule ? wish_by_rule : "lifeboat.sh/drain", app.drain},
                                         {"lifeboat.sh/drain-order", app.order}};
  if (app.is_gang) {
    metadata["labels"].as_object()["lifeboat.sh/gang"] = app.name;
  }
  if (app.kind == "Deployment") {
    metadata["labels"].as_object()["pod-template-hash"] = "hash";
    metadata["ownerReferences"] = owned_by("ReplicaSet", app.name + "-hash");
  } else if (app.kind == "DaemonSet" || app.kind == "StatefulSet") {
    metadata["ownerReferences"] = owned_by(app.kind, app.name);
  } else if (app.is_safe_to_evict) {
    metadata["annotations"].as_object()[safe_to_evict] = "true";
  }
  pod["spec"] = json::object{{"nodeName", node}, {"terminationGracePeriodSeconds", app.grace.count()}};
  pod["status"] = nested({"phase"}, is_running ? "Running" : "Pending");
  store_.create("pods", pod);
}

// Every open node has room, except for an app that lacks it.
void Cluster::schedule(const Object& pod) {
  std::vector<std::string> open_nodes;
  for (const auto& [name, node] : store_.all("nodes")) {
    if (!node["spec"]["unschedulable"].is_true() && node.status_of("Ready") == "True" &&
        !node.has_taint(karpenters_taint) && !node.has_taint(autoscalers_taint)) {
      open_nodes.push_back(name);
    }
  }
  if (const App* app = find_by(scenario_.apps, pod.label("app").text(), &App::name);
      app != nullptr && app->lacks_room && blocks_) {
    open_nodes.clear();
  }
  if (pod.is_deleted()) {
    store_.remove("pods", pod.name());
  } else if (!open_nodes.empty()) {
    store_.patch("pods", pod.name(), nested({"spec", "nodeName"}, json::value(timeline_.dice.pick(open_nodes))));
  } else if (is_placeholder(pod) && !blocks_) {
    store_.patch("pods", pod.name(), nested({"spec", "nodeName"}, json::value(added_by_autoscaler)));
  } else {
    json::array conditions;
    conditions.emplace_back(json::object{
        {"type", "PodScheduled"}, {"status", "False"}, {"reason", "Unschedulable"}, {"message", "no node is open"}});
    store_.patch("pods", pod.name(), nested({"status", "conditions"}, conditions));
  }
}

void Cluster::tend_pod(const Object& pod) {
  if (pod.node_name().empty()) {
    schedule(pod);
    return;
  }
  const Object node = store_.find("nodes", pod.node_name());
  if (is_placeholder(pod)) {
    const Seconds life{pod["spec"]["activeDeadlineSeconds"].integer().value()};
    if (pod.is_deleted() || (!node && pod.node_name() != added_by_autoscaler)) {
      store_.remove("pods", pod.name());
    } else if (has_reached(*pod["metadata"]["creationTimestamp"].time() + life)) {
      store_.patch("pods", pod.name(), nested({"status", "phase"}, "Failed"));
    }
    return;
  }
  const App& app = *std::ranges::find(scenario_.apps, pod.label("app").text(), &App::name);
  const bool is_unreachable = node.status_of("Ready") == "Unknown";
  if (!node || (is_unreachable && pod.is_deleted() && node.has_taint("node.kubernetes.io/out-of-service"))) {
    store_.remove("pods", pod.name());
  } else if (is_unreachable) {
    set_condition("pods", pod, "Ready", "False");
  } else if (cloud_.instance_of(pod.node_name()).silent_since) {
    return;
  } else if (const auto due = pod["metadata"]["deletionTimestamp"].time()) {
    const Time reported = *due - Seconds{pod["metadata"]["deletionGracePeriodSeconds"].integer().value()};
    if (has_reached(std::min(*due, reported + app.stops_in))) {
      store_.remove("pods", pod.name());
    }
  } else if (!blocks_ && app.drain == "wait" && node["spec"]["unschedulable"].is_true()) {
    store_.stop_pod(pod.name(), app.grace);
  } else if (pod["status"]["phase"].text() == "Running") {
    set_condition("pods", pod, "Ready", "True");
  } else if (has_reached(*pod["metadata"]["creationTimestamp"].time() + app.starts_in)) {
    store_.patch("pods", pod.name(), nested({"status", "phase"}, "Running"));
  }
}

void Cluster::tend_replicas(const App& app) {
  if (app.kind != "Deployment") {
    return;
  }
  std::vector<Object> replicas;
  for (const auto& [name, pod] : Objects(store_.all("pods"))) {
    if (pod.label("app").text() != app.name || pod.is_deleted()) {
      continue;
    }
    const bool matches = pod.label("pod-template-hash").exists();
    if (matches != pod["metadata"]["ownerReferences"].exists()) {
      const json::value owners = matches ? json::value(owned_by("ReplicaSet", app.name + "-hash")) : json::value();
      store_.patch("pods", name, nested({"metadata", "ownerReferences"}, owners));
    }
    if (matches) {
      replicas.push_back(pod);
    }
  }
  if (replicas.size() > app.nodes.size()) {
    store_.stop_pod(replicas.back().name(), app.grace);
  } else if (replicas.size() < app.nodes.size()) {
    add_pod(app, "", false);
  }
}

void Cluster::tend_stateful_set(const App& app) {
  for (std::size_t ordinal = 0; app.kind == "StatefulSet" && ordinal < app.nodes.size(); ++ordinal) {
    if (const std::string name = fmt::format("{}-{}", app.name, ordinal); !store_.find("pods", name)) {
      add_pod(app, "", false, name);
    }
  }
}

void Cluster::tend_gang(const App& app) {
  std::map<std::string, std::string> living;  // The names, by UID.
  for (const auto& [name, pod] : store_.all("pods")) {
    if (app.is_gang && pod.label("app").text() == app.name && !pod.is_deleted()) {
      living[pod["metadata"]["uid"].text()] = name;
    }
  }
  std::set<std::string>& members = gangs_[app.name];
  if (std::ranges::any_of(members, [&](const std::string& uid) { return !living.contains(uid); })) {
    for (const std::string& uid : std::exchange(members, {})) {
      living.contains(uid) ? store_.stop_pod(living.at(uid), app.grace) : void();
    }
  } else if (living.size() == app.nodes.size()) {
    std::ranges::for_each(living, [&](const auto& entry) { members.insert(entry.first); });
  }
}

void Cluster::tend_budget(const App& app) {
  if (!store_.find("poddisruptionbudgets", app.name)) {
    return;
  }
  const std::int64_t healthy = std::ranges::count_if(store_.all("pods"), [&](const auto& entry) {
    const Object& pod = entry.second;
    return pod.label("app").text() == app.name && !pod.is_deleted() && pod.status_of("Ready") == "True";
  });
  store_.patch("poddisruptionbudgets", app.name,
               nested({"status"}, json::object{{"observedGeneration", 1},
                                               {"currentHealthy", healthy},
                                               {"desiredHealthy", *app.min_available},
                                               {"disruptionsAllowed", std::max(healthy - *app.min_available, 0L)}}));
}

}  // namespace lifeboat::simulation

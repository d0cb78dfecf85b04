#include "store/objects.hpp"

#include <algorithm>

#include "core/base/enum_names.hpp"
#include "core/base/find.hpp"
#include "core/base/text.hpp"
#include "store/annotations.hpp"
#include "store/detachment.hpp"
#include "store/needs.hpp"
#include "store/placeholder.hpp"

namespace lifeboat::store {
namespace {

Seconds seconds_of(JsonView number, Seconds fallback) {
  return std::clamp(Seconds{number.integer().value_or(fallback.count())}, 0s, longest_duration);
}

// Those that say how the pod is drained are kept however many others there are.
void decode_pod_labels(JsonView labels, Pod& pod) {
  for (const std::string_view key : labels.keys()) {
    const std::string value = labels[key].text();
    if (pod.labels.bytes() + key.size() + value.size() <= max_label_bytes || key == hash_label ||
        key == drain_annotation::cluster_api) {
      pod.labels.add(key, value);
    } else {
      pod.has_more_labels = true;
    }
  }
  pod.labels.shrink_to_fit();
}

bool tolerates_cordon(JsonView toleration) {
  const std::string key = toleration["key"].text();
  const std::string effect = toleration["effect"].text();
  return (key.empty() || key == "node.kubernetes.io/unschedulable") && (effect.empty() || effect == "NoSchedule") &&
         toleration["value"].text().empty();
}

bool has_run(JsonView container) {
  return container["state"]["running"].exists() || container["state"]["terminated"]["exitCode"].integer() == 0;
}

void decode_start(JsonView status, Pod& pod) {
  pod.never_started = pod.pending && std::ranges::none_of(status["initContainerStatuses"].items(), has_run) &&
                      std::ranges::none_of(status["containerStatuses"].items(), has_run);
}

bool names_one_node(const std::vector<Requirement>& term) {
  return std::ranges::any_of(term, [](const Requirement& each) {
    return (each.key == hostname_label || each.key == node_name_key) && each.op == Requirement::Operator::In;
  });
}

void decode_why_unready(JsonView object, Pod& pod) {
  const JsonView status = object["status"];
  for (const JsonView container : status["containerStatuses"].items()) {
    if (const std::string reason = container["state"]["waiting"]["reason"].text(); !reason.empty()) {
      set_if_empty(pod.why_unready, "is in " + excerpt(reason, 64));
    }
  }
  const std::string why = pod.node_name.empty() ? why_unscheduled(object) : "";
  if (why.empty()) {
    return;
  }
  pod.why_unready = "is Pending: " + why;
  if (condition_in(status["conditions"], "PodScheduled")["reason"].text() != "Unschedulable" ||
      !status["nominatedNodeName"].text().empty()) {
    return;
  }
  const bool is_pinned = std::ranges::any_of(decode_needs(object).nodes.all_of, [](const NodeTerms& terms) {
    return std::ranges::all_of(terms, names_one_node);
  });
  pod.unschedulable = is_pinned ? Unschedulable::Pinned : Unschedulable::LacksRoom;
  if (why.contains("anti-affinity")) {
    pod.unschedulable = Unschedulable::ByAntiAffinity;
  }
}

// Ours, and then those of LeaderWorkerSet, JobSet, Kueue, coscheduling, Kubeflow, KubeRay, Volcano and Kubernetes.
std::string decode_gang(JsonView metadata, JsonView spec, const Pod& pod) {
  const JsonView labels = metadata["labels"];
  for (const std::string_view key : gang_labels) {
    if (const JsonView value = labels[key]; value.text_size() > 0) {
      return fmt::format("{}={}", key, value.text());
    }
  }
  // Volcano gives each pod that it places a group, a Deployment's too.
  const std::string volcano =
      pod.owner_kind == "ReplicaSet" ? "" : metadata["annotations"]["scheduling.k8s.io/group-name"].text();
  const JsonView reference = spec["workloadRef"];
  const std::string group = reference.exists()
                                ? fmt::format("{}/{}/{}", reference["name"].text(), reference["podGroup"].text(),
                                              reference["podGroupReplicaKey"].text())
                                : spec["schedulingGroup"]["podGroupName"].text();
  return group.empty() && volcano.empty() ? "" : "group=" + excerpt(group.empty() ? volcano : group, 200);
}

// The annotations are cluster-autoscaler's, by which owners already say what they can spare.
void decode_local_data(JsonView annotations, JsonView volumes, Pod& pod) {
  pod.is_safe_to_evict = to_lower(trim(annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"].text())) == "true";
  const std::string spared = annotations["cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"].text();
  for (const JsonView volume : volumes.items()) {
    if (const JsonView scratch = volume["emptyDir"]; scratch.exists()) {
      pod.has_empty_dir = true;
      pod.has_local_data = pod.has_local_data || (scratch["medium"].text().empty() && !pod.is_safe_to_evict &&
                                                  std::ranges::count(split(spared, ','), volume["name"].text()) == 0);
    }
  }
}

std::vector<Condition> decode_conditions(JsonView conditions) {
  std::vector<Condition> decoded;
  for (const JsonView entry : conditions.items()) {
    if (is_lifeboat_condition_type(entry["type"].text())) {
      decoded.push_back({.type = entry["type"].text(),
                         .status = entry["status"].text(),
                         .reason = entry["reason"].text(),
                         .message = entry["message"].text(),
                         .heartbeat = entry["lastHeartbeatTime"].time().value_or(Time{}),
                         .transition = entry["lastTransitionTime"].time().value_or(Time{})});
    }
  }
  return decoded;
}

std::vector<std::string> decode_claims(JsonView volumes, const std::string& pod_name) {
  constexpr std::size_t max_claims = 128;  // More than any cloud attaches to one machine.
  std::vector<std::string> claims;
  for (const JsonView volume : volumes.items()) {
    if (claims.size() == max_claims) {
      break;
    }
    if (const JsonView claim = volume["persistentVolumeClaim"]; claim.exists()) {
      claims.push_back(excerpt(claim["claimName"].text()));
    } else if (volume["ephemeral"].exists()) {
      claims.push_back(pod_name + "-" + volume["name"].text());
    }
  }
  return claims;
}

constexpr auto operator_names = std::to_array<std::string_view>({"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"});

Requirement::Operator decode_operator(const std::string& name) {
  return parse_in<Requirement::Operator>(operator_names, name).value_or(Requirement::Operator::In);
}

std::string_view find_do_not_repair(JsonView metadata) {
  for (const std::string_view key :
       {"lifeboat.sh/do-not-repair", "karpenter.sh/do-not-repair", "remediation.medik8s.io/exclude-from-remediation"}) {
    for (const JsonView wish : {metadata["annotations"][key], metadata["labels"][key]}) {
      if (wish.exists() && to_lower(trim(wish.text())) != "false") {
        return key;
      }
    }
  }
  return "";
}

// Those of kured, medik8s, the two autoscalers and KEP-5683. Most tools also cordon, which counts by itself.
std::string_view find_busy_mark(JsonView annotations, JsonView conditions, const Node& node) {
  for (const std::string_view key : {"medik8s.io/drain", "ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted"}) {
    if (node.has_taint(key)) {
      return key;
    }
  }
  constexpr std::string_view kured = "weave.works/kured-reboot-in-progress";
  if (annotations[kured].exists()) {
    return kured;
  }
  return status_of(conditions, condition::maintenance_in_progress) == "True" ? condition::maintenance_in_progress : "";
}

bool is_being_upgraded(JsonView annotations) {
  const auto value = [&](std::string_view name) {
    return annotations[fmt::format("machineconfiguration.openshift.io/{}", name)].text();
  };
  return value("state") == "Working" || value("currentConfig") != value("desiredConfig") ||
         value("currentImage") != value("desiredImage");
}

void decode_readiness(JsonView ready, Node& node) {
  if (const std::string status = ready["status"].text(); status == "True") {
    node.readiness = Readiness::Ready;
  } else if (status == "Unknown") {
    node.readiness = Readiness::Unreachable;
  }
  node.readiness_since = ready["lastTransitionTime"].time().value_or(Time{});
  node.is_shutting_down =
      node.readiness == Readiness::NotReady && ready["message"].text().contains("node is shutting down");
  node.heartbeat = ready["lastHeartbeatTime"].time().value_or(Time{});
}

void decode_repair_facts(JsonView metadata, JsonView conditions, Node& node) {
  constexpr std::size_t longest_reason = 256;
  const JsonView annotations = metadata["annotations"];
  for (const JsonView entry : conditions.items()) {
    node.health.push_back({.type = entry["type"].text(),
                           .status = entry["status"].text(),
                           .since = entry["lastTransitionTime"].time().value_or(Time{}),
                           .reason = entry["reason"].text().substr(0, longest_reason)});
  }
  node.health.shrink_to_fit();
  node.do_not_repair = find_do_not_repair(metadata);
  node.busy_mark = find_busy_mark(annotations, conditions, node);
  node.is_being_upgraded = is_being_upgraded(annotations);
  for (std::size_t index = 0; index < autoscaler_annotations.size(); ++index) {
    node.has_autoscaler_annotation[index] = annotations[autoscaler_annotations.at(index)].exists();
  }
  if (constexpr std::string_view key = "karpenter.sh/do-not-disrupt";
      annotations[key].text() == "true" && (!node.record || std::ranges::count(node.record->annotations, key) == 0)) {
    node.do_not_disrupt = key;
  }
  node.names_a_machine = annotations["machine.openshift.io/machine"].exists() ||
                         annotations["cluster.x-k8s.io/machine"].exists() || node.labels.find("karpenter.sh/nodepool");
}

}  // namespace

JsonView condition_in(JsonView conditions, std::string_view type) {
  const std::vector<JsonView> all = conditions.items();
  const JsonView* found = find_pointer(all, [&](JsonView each) { return each["type"].text() == type; });
  return found != nullptr ? *found : JsonView();
}

JsonView controller_of(JsonView object) {
  const std::vector<JsonView> owners = object["metadata"]["ownerReferences"].items();
  const JsonView* found = find_pointer(owners, [](JsonView each) { return each["controller"].is_true(); });
  return found != nullptr ? *found : JsonView();
}

LabelSet labels_of(JsonView object) {
  LabelSet labels;
  add_labels(labels, object["metadata"]["labels"]);
  return labels;
}

json::object literal_variable(std::string_view name, std::string_view value) {
  std::string escaped;
  std::ranges::for_each(value, [&](char c) { escaped.append(c == '$' ? 2 : 1, c); });
  return {{"name", name}, {"value", escaped}};
}

kube::Query pods_on(const std::string& node_name) {
  return {.what = "the node's pods", .path = "/api/v1/pods", .field_selector = "spec.nodeName=" + node_name};
}

std::vector<kube::Query> pods_on_any_of(const std::set<std::string>& node_names) {
  // For more nodes than this, one list of all pods costs the server less than a list for each.
  constexpr std::size_t max_lists_by_node = 16;
  return node_names.size() > max_lists_by_node
             ? std::vector<kube::Query>{{.path = "/api/v1/pods", .field_selector = "spec.nodeName!="}}
             : collect(node_names, pods_on);
}

std::string status_of(JsonView conditions, std::string_view type) {
  return condition_in(conditions, type)["status"].text();
}

Labels decode_labels(JsonView labels) {
  Labels decoded;
  for (const std::string_view key : labels.keys()) {
    decoded.emplace(key, labels[key].text());
  }
  return decoded;
}

std::vector<Requirement> decode_selector(JsonView selector) {
  std::vector<Requirement> terms;
  for (const std::string_view key : selector["matchLabels"].keys()) {
    terms.push_back({.key = std::string(key), .values = {selector["matchLabels"][key].text()}});
  }
  // Plain labels, as a pod's nodeSelector has. Ignoring that form would select everything.
  for (const std::string_view key : selector.keys()) {
    if (key != "matchLabels" && key != "matchExpressions") {
      terms.push_back({.key = std::string(key),
                       .values = {selector[key].is_text() ? selector[key].text() : to_json(selector[key].copy())}});
    }
  }
  for (const JsonView term : selector["matchExpressions"].items()) {
    terms.push_back(
        {.key = term["key"].text(), .op = decode_operator(term["operator"].text()), .values = term["values"].texts()});
  }
  return terms;
}

std::string selector_error(JsonView spec, std::string_view field) {
  const JsonView selector = spec[field];
  for (const std::string_view key : selector.keys()) {
    if (key != "matchLabels" && key != "matchExpressions" && (selector[key].is_object() || selector[key].is_array())) {
      return fmt::format(R"({} has "{}", which is not matchLabels, matchExpressions or a label)", field,
                         excerpt(key, 60));
    }
  }
  for (const JsonView term : selector["matchExpressions"].items()) {
    if (const auto op = parse_in<Requirement::Operator>(operator_names, term["operator"].text());
        !op || op > Requirement::Operator::DoesNotExist) {
      return fmt::format("{} has an unknown operator", field);
    }
  }
  return "";
}

json::object selector_object(const std::vector<Requirement>& selector) {
  json::array terms;
  for (const auto& [key, op, values] : selector) {
    json::object term{{"key", key}, {"operator", name_in(operator_names, op)}};
    if (!values.empty()) {
      term["values"] = to_array(values);
    }
    terms.push_back(std::move(term));
  }
  return terms.empty() ? json::object() : nested({"matchExpressions"}, std::move(terms));
}

void add_labels(LabelSet& set, JsonView labels) {
  const bool is_first = set.bytes() == 0;
  for (const std::string_view key : labels.keys()) {
    if (is_first || !set.contains(key)) {
      set.add(key, labels[key].text());
    }
  }
  set.shrink_to_fit();
}

Node decode_node(JsonView object) {
  const JsonView metadata = object["metadata"];
  const JsonView spec = object["spec"];
  const JsonView status = object["status"];
  Node node{.provider_id = spec["providerID"].text(),
            .boot_id = status["nodeInfo"]["bootID"].text(),
            .labels = labels_of(object),
            .unschedulable = spec["unschedulable"].is_true(),
            .conditions = decode_conditions(status["conditions"])};
  decode_readiness(condition_in(status["conditions"], "Ready"), node);
  for (const JsonView taint : spec["taints"].items()) {
    node.taints.push_back({.key = taint["key"].text(),
                           .value = taint["value"].text(),
                           .effect = taint["effect"].text(),
                           .time_added = taint["timeAdded"].text()});
  }

  for (const JsonView entry :
       names_no_cloud(node.provider_id) ? status["addresses"].items() : std::vector<JsonView>{}) {
    node.addresses.push_back(to_lower(entry["address"].text()));
  }
  if (const JsonView label = metadata["labels"][load_balancer_exclusion_label]; label.exists()) {
    node.load_balancer_exclusion = label.text();
  }

  const std::vector<std::string> finalizers = metadata["finalizers"].texts();
  node.has_our_finalizer = std::ranges::count(finalizers, node_finalizer) > 0;
  node.has_karpenters_finalizer = std::ranges::count(finalizers, "karpenter.sh/termination") > 0;
  node.finalizer_owner = metadata["annotations"][held_by_key].text();
  decode_annotations(metadata["annotations"], node);
  decode_repair_facts(metadata, status["conditions"], node);
  return kube::with_metadata(object, std::move(node));
}

Node decode_node_with_volumes(JsonView object) {
  Node node = decode_node(object);
  const std::vector<std::string> mounted = object["status"]["volumesInUse"].texts();
  for (const JsonView volume : object["status"]["volumesAttached"].items()) {
    const std::string name = volume["name"].text();
    // "kubernetes.io/csi/DRIVER^HANDLE", of which people know the handle.
    node.volumes.push_back(
        {.name = name.substr(name.rfind('^') + 1), .is_mounted = std::ranges::count(mounted, name) > 0});
  }
  return node;
}

Pod decode_pod(JsonView object) {
  const JsonView metadata = object["metadata"];
  const JsonView spec = object["spec"];
  const JsonView status = object["status"];
  const std::string phase = status["phase"].text();
  const JsonView owner = controller_of(object);
  Pod pod{.node_name = spec["nodeName"].text(),
          .owner_api_version = excerpt(owner["apiVersion"].text()),
          .owner_kind = excerpt(owner["kind"].text()),
          .owner_name = excerpt(owner["name"].text()),
          .owner_uid = excerpt(owner["uid"].text()),
          .priority_class = spec["priorityClassName"].text(),
          .started = status["startTime"].time(),
          .ready_since = condition_in(status["conditions"], "Ready")["lastTransitionTime"].time(),
          .grace = seconds_of(spec["terminationGracePeriodSeconds"], 30s),
          .detachment = decode_detachment(metadata),
          .claims = decode_claims(spec["volumes"], metadata["name"].text()),
          .mirror = metadata["annotations"]["kubernetes.io/config.mirror"].exists(),
          .ready = status_of(status["conditions"], "Ready") == "True",
          .pending = phase == "Pending",
          .finished = phase == "Succeeded" || phase == "Failed",
          .tolerates_cordon = std::ranges::any_of(spec["tolerations"].items(), tolerates_cordon)};
  decode_pod_labels(metadata["labels"], pod);
  decode_start(status, pod);
  pod.gang = decode_gang(metadata, spec, pod);
  if (!pod.ready) {
    decode_why_unready(object, pod);
  }
  decode_local_data(metadata["annotations"], spec["volumes"], pod);
  if (const auto due = metadata["deletionTimestamp"].time()) {
    pod.deletion = {.due = *due, .grace = seconds_of(metadata["deletionGracePeriodSeconds"], 0s)};
  }
  for (const std::string_view key : metadata["annotations"].keys()) {
    if (is_drain_annotation(key)) {
      pod.annotations.emplace(key, excerpt(metadata["annotations"][key].text(), 64));
    }
  }
  // Of any API group: other projects' DaemonSets put their pods straight back too.
  pod.from_daemon_set = pod.owner_kind == "DaemonSet";
  return kube::with_metadata(object, std::move(pod));
}

Budget decode_budget(JsonView object) {
  const JsonView metadata = object["metadata"];
  const JsonView spec = object["spec"];
  const JsonView status = object["status"];
  Budget budget{.selector = spec["selector"].exists() ? std::optional(decode_selector(spec["selector"])) : std::nullopt,
                .disruptions_allowed = status["disruptionsAllowed"].integer().value_or(0),
                .current_healthy = status["currentHealthy"].integer().value_or(0),
                .desired_healthy = status["desiredHealthy"].integer().value_or(0),
                .expected_pods = status["expectedPods"].integer().value_or(0),
                .status_is_current = status["observedGeneration"].integer() >= metadata["generation"].integer(),
                .always_allows_unhealthy = spec["unhealthyPodEvictionPolicy"].text() == "AlwaysAllow"};
  if (const JsonView allowed = condition_in(status["conditions"], "DisruptionAllowed");
      allowed["reason"].text() == "SyncFailed") {
    budget.sync_failure = excerpt(allowed["message"].text());
  }
  return kube::with_metadata(object, std::move(budget));
}

Attachment decode_attachment(JsonView object) {
  return kube::with_metadata(object, Attachment{.node_name = object["spec"]["nodeName"].text(),
                                                .volume = object["spec"]["source"]["persistentVolumeName"].text()});
}

}  // namespace lifeboat::store

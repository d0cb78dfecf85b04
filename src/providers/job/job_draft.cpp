#include "providers/job/job_draft.hpp"

#include "core/operation/operation_change.hpp"
#include "kube/paging.hpp"
#include "store/needs.hpp"
#include "store/objects.hpp"

namespace lifeboat::providers {
namespace {

constexpr std::string_view reboot_template = "lifeboat-reboot";
constexpr std::string_view os_label = "kubernetes.io/os";
constexpr Seconds time_to_read_logs = 24h;

// The kubelet would reject the pod, and a node is not to be drained for that. Empty if it suits the node.
std::string why_unsuited(JsonView pod_template, const std::vector<NodeTerms>& required, const Node& node) {
  const JsonView spec = pod_template["spec"];
  std::string system = spec["os"]["name"].text();
  set_if_empty(system, spec["nodeSelector"][os_label].text());
  set_if_empty(system, spec["securityContext"]["windowsOptions"].exists() ? "windows" : "linux");
  if (const auto found = node.labels.find(os_label); found && *found != system) {
    return fmt::format("is for {}, and the node runs {}", excerpt(system, 20), *found);
  }
  LabelSet labels = node.labels;
  labels.add(node_name_key, node.name);
  if (!labels.contains(os_label)) {
    labels.add(os_label, system);
  }
  const bool matches = std::ranges::all_of(required, [&](const NodeTerms& terms) {
    return std::ranges::any_of(terms, [&](const auto& term) { return labels.match(term); });
  });
  return matches ? "" : "has a nodeSelector or a node affinity that the node does not match";
}

// Bound, and not left to the scheduler, which may have been on the dead node. Each attempt may choose another.
const Node* choose_fencing_node(JsonView pod_template, const Node& sick, const std::vector<const Node*>& nodes) {
  const std::vector<NodeTerms> required = store::decode_needs(pod_template).nodes.all_of;
  const std::string attempt = attempt_of(sick);
  const auto rank = [&](const Node* node) {
    return std::tuple(node->unschedulable, node->repair() != nullptr, !node->taints.empty(),
                      std::hash<std::string>()(attempt + node->name));
  };
  const Node* best = nullptr;
  for (const Node* node : nodes) {
    const bool is_healthy = node->name != sick.name && node->readiness == Readiness::Ready && !node->is_deleted &&
                            !node->is_fenced() && !node->has_begun_step() &&
                            std::ranges::count(node->taints, "NoExecute", &Taint::effect) == 0;
    if (is_healthy && (best == nullptr || rank(node) < rank(best)) &&
        why_unsuited(pod_template, required, *node).empty()) {
      best = node;
    }
  }
  return best;
}

// First, so that the template's own variables can refer to them.
void set_variables(json::value& container, const Node& node) {
  json::array variables{store::literal_variable("NODE_NAME", node.name),
                        store::literal_variable("BOOT_ID", node.boot_id),
                        store::literal_variable("PROVIDER_ID", node.provider_id)};
  for (const JsonView each : JsonView(container)["env"].items()) {
    if (const std::string name = each["name"].text();
        name != "NODE_NAME" && name != "BOOT_ID" && name != "PROVIDER_ID") {
      variables.push_back(each.copy());
    }
  }
  object_at(container)["env"] = std::move(variables);
}

json::value pod_for(JsonView pod_template, const Node& node, const std::string& runs_on) {
  json::value pod = pod_template.copy();
  json::object& metadata = object_at(object_at(pod)["metadata"]);
  // It comes to a node that is being drained, and must outlast that drain's deadline.
  object_at(metadata["annotations"])[drain_annotation::drain] = "skip";
  object_at(metadata["labels"])[attempt_label] = attempt_of(node);
  json::object& spec = object_at(pod.get_object()["spec"]);
  spec["nodeName"] = runs_on;
  spec["restartPolicy"] = "Never";
  spec["tolerations"].emplace_array().emplace_back(json::object{{"operator", "Exists"}});
  // Under disk or PID pressure the kubelet rejects every other pod.
  if (pod_template["spec"]["priorityClassName"].text().empty()) {
    spec["priorityClassName"] = "system-node-critical";
  }
  for (const std::string_view list : {"initContainers", "containers"}) {
    if (json::value* containers = spec.if_contains(list); containers != nullptr && containers->is_array()) {
      std::ranges::for_each(containers->get_array(), [&](json::value& each) { set_variables(each, node); });
    }
  }
  return pod;
}

json::value job_for(json::value pod, const StepRequest& request, const std::string& holder) {
  const Node& node = request.node;
  const std::string attempt = attempt_of(node);
  json::object metadata = step_object_metadata(
      node, fmt::format("{}-{}", to_lower(request.step.name()), attempt.empty() ? "0" : attempt), holder);
  metadata["ownerReferences"].emplace_array().emplace_back(
      json::object{{"apiVersion", "v1"}, {"kind", "Node"}, {"name", node.name}, {"uid", node.uid}});
  const json::object spec{{"backoffLimit", request.step.retries},
                          {"activeDeadlineSeconds", std::chrono::ceil<Seconds>(request.step.timeout).count()},
                          {"ttlSecondsAfterFinished", time_to_read_logs.count()},
                          {"template", std::move(pod)}};
  return json::object{{"apiVersion", "batch/v1"}, {"kind", "Job"}, {"metadata", metadata}, {"spec", spec}};
}

// A Warning header is `299 - "text"`.
std::string text_of_warning(std::string_view header) {
  const json::value text =
      parse_json(header.substr(std::min(header.find('"'), header.size()))).value_or(json::value(header));
  return JsonView(text).text();
}

}  // namespace

Task<std::expected<json::value, StepCheck>> draft_job(kube::Client& client, std::string namespace_name,
                                                      StepRequest request, std::function<JobSetting()> setting) {
  const StepTraits& traits = traits_of(request.step.kind);
  const std::string name = traits.reboots ? std::string(reboot_template) : request.step.source.name;
  const std::string what = fmt::format("PodTemplate {}/{}", namespace_name, excerpt(name));
  const auto reply = co_await client.call({.path = kube::path_of("v1", namespace_name, "podtemplates", name)});
  if (!reply) {
    StepCheck check = unread(what, reply.error());
    check.lacks_reboot_job = traits.reboots && reply.error().code == 404;
    check.hold->message += check.lacks_reboot_job ? ", which the chart's rebootJob.enabled adds" : "";
    co_return std::unexpected(check);
  }
  if ((traits.reboots || traits.fences) && request.node.boot_id.empty()) {
    co_return std::unexpected(missing("the Node shows no boot ID, so a reboot could not be told from the next"));
  }
  const JsonView pod_template = JsonView(*reply)["template"];
  const JobSetting now = setting();
  const Node* runs_on = traits.fences ? choose_fencing_node(pod_template, request.node, now.nodes) : &request.node;
  if (runs_on == nullptr) {
    co_return std::unexpected(missing(fmt::format("no other node is Ready and suits {}", what)));
  }
  if (const std::string why = why_unsuited(pod_template, store::decode_needs(pod_template).nodes.all_of, *runs_on);
      !why.empty()) {
    co_return std::unexpected(missing(what + " " + why));
  }
  co_return job_for(pod_for(pod_template, request.node, runs_on->name), request, now.holder);
}

bool is_refused_by_pod_security(std::string_view warning, std::string_view enforced, std::string_view warned) {
  if (enforced == "privileged" || (enforced.empty() && !warned.empty())) {
    return false;
  }
  // Where the cluster's own defaults warn by `restricted`, they commonly enforce `baseline`.
  constexpr auto against_baseline =
      std::to_array<std::string_view>({"\"baseline:", "host namespaces", "privileged (", "hostPath", "hostPort"});
  return enforced == "restricted" ||
         std::ranges::any_of(against_baseline, [&](std::string_view each) { return warning.contains(each); });
}

Task<StepCheck> try_out_job(kube::Client& client, std::string namespace_name, json::value job) {
  job.at("metadata").at("name").as_string() += "-dry";  // The Job itself may be there already.
  const auto warnings =
      co_await client.dry_run(kube::idempotent_post(kube::path_of("batch/v1", namespace_name, "jobs"), job));
  if (!warnings) {
    const int code = warnings.error().code;
    StepCheck check = missing("the API server would not take its Job: " + warnings.error().text());
    check.is_transient = code < 400 || code >= 429;
    check.is_forbidden = code == 403 && warnings.error().message.contains("cannot create resource");
    co_return check;
  }
  const std::string* header =
      find_pointer(*warnings, [](const std::string& each) { return each.contains("violate PodSecurity"); });
  if (header == nullptr) {
    co_return {};
  }
  Labels labels;
  const auto listed = co_await kube::list_objects(
      client, {.path = "/api/v1/namespaces", .field_selector = "metadata.name=" + namespace_name},
      [&](JsonView object) { labels = store::decode_labels(object["metadata"]["labels"]); });
  if (!listed) {
    co_return unread("namespace " + namespace_name, listed.error());
  }
  const std::string warning = text_of_warning(*header);
  if (!is_refused_by_pod_security(warning, value_at(labels, "pod-security.kubernetes.io/enforce"),
                                  value_at(labels, "pod-security.kubernetes.io/warn"))) {
    co_return {};
  }
  co_return missing(
      fmt::format("Pod Security would refuse its pod, unless namespace {} is labelled "
                  "pod-security.kubernetes.io/enforce=privileged: it {}",
                  namespace_name, excerpt(warning, 400)));
}

}  // namespace lifeboat::providers

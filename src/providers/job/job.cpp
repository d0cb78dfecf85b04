#include "core/base/text.hpp"
#include "providers/step_objects/step_objects.hpp"
#include "store/objects.hpp"

namespace lifeboat::providers {
namespace {

constexpr std::string_view reboot_template = "lifeboat-reboot";
constexpr Seconds time_to_read_logs = 24h;

StepObject decode_job(JsonView object) {
  using enum StepObjectState::Phase;
  StepObject step_object = decode_step_object(object, "Job");
  const JsonView status = object["status"];
  bool has_had_pod = false;
  for (const std::string_view count : {"active", "terminating", "succeeded", "failed"}) {
    has_had_pod = has_had_pod || status[count].integer() > 0;
  }
  const JsonView complete = store::condition_in(status["conditions"], "Complete");
  const JsonView failed = store::condition_in(status["conditions"], "Failed");
  const bool has_failed = failed["status"].text() == "True";
  if (complete["status"].text() == "True") {
    step_object.state.phase = Succeeded;
    step_object.state.ended = complete["lastTransitionTime"].time();
  } else if (status["startTime"].exists() && !has_had_pod && !status["uncountedTerminatedPods"]["failed"].exists() &&
             !status["uncountedTerminatedPods"]["succeeded"].exists() &&
             (!has_failed || failed["reason"].text() == "DeadlineExceeded")) {
    step_object.state.phase = Podless;
  } else if (has_failed) {
    step_object.state.phase = Failed;
  }
  return step_object;
}

// First, so that the template's own variables can refer to them.
void set_variables(json::value& container, const Node& node) {
  json::array variables{store::literal_variable("NODE_NAME", node.name),
                        store::literal_variable("BOOT_ID", node.boot_id)};
  for (const JsonView each : JsonView(container)["env"].items()) {
    if (const std::string name = each["name"].text(); name != "NODE_NAME" && name != "BOOT_ID") {
      variables.push_back(each.copy());
    }
  }
  object_at(container)["env"] = std::move(variables);
}

json::value pod_for(JsonView pod_template, const Node& node) {
  json::value pod = pod_template.copy();
  // It comes to a node that is being drained, and must outlast that drain's deadline.
  object_at(object_at(object_at(pod)["metadata"])["annotations"])[drain_annotation::drain] = "skip";
  json::object& spec = object_at(pod.get_object()["spec"]);
  spec["nodeName"] = node.name;
  spec["restartPolicy"] = "Never";
  spec["tolerations"].emplace_array().emplace_back(json::object{{"operator", "Exists"}});
  for (const std::string_view list : {"initContainers", "containers"}) {
    if (json::value* containers = spec.if_contains(list); containers != nullptr && containers->is_array()) {
      std::ranges::for_each(containers->get_array(), [&](json::value& each) { set_variables(each, node); });
    }
  }
  return pod;
}

json::value job_for(JsonView pod_template, const StepRequest& request, const std::string& holder) {
  const Node& node = request.node;
  const std::string name = fmt::format("{}-{}", to_lower(request.step.name()), attempt_of(node));
  json::object metadata = step_object_metadata(node, name, holder);
  metadata["ownerReferences"].emplace_array().emplace_back(
      json::object{{"apiVersion", "v1"}, {"kind", "Node"}, {"name", node.name}, {"uid", node.uid}});
  const json::object spec{{"backoffLimit", 0},
                          {"activeDeadlineSeconds", std::chrono::ceil<Seconds>(request.step.timeout).count()},
                          {"ttlSecondsAfterFinished", time_to_read_logs.count()},
                          {"template", pod_for(pod_template, node)}};
  return json::object{{"apiVersion", "batch/v1"}, {"kind", "Job"}, {"metadata", metadata}, {"spec", spec}};
}

class Jobs final : public StepObjects {
 public:
  explicit Jobs(const Services& shared) : StepObjects(shared, decode_job) {}

 private:
  [[nodiscard]] Place place_of(const Step& /*step*/) const override {
    return {.resource = {.group = "batch", .versions = {"v1"}, .name = "jobs"},
            .namespace_name = services().policy.own_pod_namespace};
  }

  Task<Draft> draft(StepRequest request) override {
    const bool reboots = traits_of(request.step.kind).reboots;
    const std::string name = reboots ? std::string(reboot_template) : request.step.source.name;
    const std::string& space = services().policy.own_pod_namespace;
    const auto reply = co_await services().client.call({.path = kube::path_of("v1", space, "podtemplates", name)});
    if (!reply) {
      StepCheck check = unread(fmt::format("PodTemplate {}/{}", space, excerpt(name)), reply.error());
      check.lacks_reboot_job = reboots && reply.error().code == 404;
      check.hold->message += check.lacks_reboot_job ? ", which the chart's rebootJob.enabled adds" : "";
      co_return std::unexpected(check);
    }
    if (reboots && request.node.boot_id.empty()) {
      co_return std::unexpected(missing("the Node shows no boot ID, so a reboot could not be told from the next"));
    }
    co_return job_for(JsonView(*reply)["template"], request, services().self.name);
  }
};

}  // namespace

std::unique_ptr<StepObjects> make_jobs(const Services& services) { return std::make_unique<Jobs>(services); }

}  // namespace lifeboat::providers

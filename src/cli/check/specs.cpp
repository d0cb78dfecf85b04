// Whether each Maintenance and RepairPolicy could take its steps, by the checks that the controller makes before a
// drain.

#include "cli/check/findings.hpp"
#include "cli/status/status_view.hpp"
#include "clouds/aws/ec2.hpp"
#include "core/maintenance/pool_health.hpp"
#include "kube/paging.hpp"
#include "providers/job/job_draft.hpp"
#include "store/custom_resources.hpp"

namespace lifeboat::cli {
namespace {

// What the two kinds have in common.
struct CheckedSpec {
  std::string what;  // "Maintenance kernel".
  std::string flag;  // That the controller needs for it, if it lacks that.
  std::vector<Step> steps;
  std::vector<const Node*> nodes;
  std::vector<std::string> problems;
  bool may_skip_reboot = false;
};

// Nodes of one system fare alike, so one of each will do.
std::map<std::string, const Node*> samples_of(const std::vector<const Node*>& nodes) {
  std::map<std::string, const Node*> samples;
  for (const Node* node : nodes) {
    const bool is_instance = !node->names_a_machine && !aws::instance_of(node->provider_id).empty();
    samples.try_emplace(fmt::format("{} {}", node->labels.find("kubernetes.io/os").value_or(""), is_instance), node);
  }
  return samples;
}

Task<StepCheck> try_step(Context& context, const Install& install, Step step, const Node& node) {
  const std::string space = install.controllers.empty() ? context.client.default_namespace()
                                                        : install.controllers.begin()->second.namespace_name;
  const StepTraits& traits = traits_of(step.kind);
  const bool reboots_by_job = traits.reboots && (node.names_a_machine || aws::instance_of(node.provider_id).empty());
  if (step.kind == StepKind::Remediation) {
    const TemplateName& source = step.source;
    const auto reply = co_await context.client.call(
        {.path = kube::path_of(source.api_version, source.namespace_name.empty() ? space : source.namespace_name,
                               to_lower(source.kind) + "s", source.name)});
    co_return reply ? StepCheck{} : providers::unread(fmt::format("{} {}", source.kind, source.name), reply.error());
  }
  if (!traits.is_job && !reboots_by_job) {
    co_return {};
  }
  auto job = co_await providers::draft_job(context.client, space, {.step = step, .node = node}, [&] {
    return providers::JobSetting{.nodes = collect(install.nodes, [](const Node& each) { return &each; })};
  });
  co_return job ? co_await providers::try_out_job(context.client, space, std::move(*job)) : job.error();
}

Task<Findings> check_spec(Context& context, const Install& install, CheckedSpec spec) {
  Findings findings;
  if (!spec.flag.empty() && !install.controllers.empty()) {
    findings.push_back(
        failure(spec.what + " does nothing, since the controller lacks " + spec.flag, "turn that on, or delete it"));
  }
  for (const auto& [kind, node] : samples_of(spec.nodes)) {
    for (const Step& step : spec.steps) {
      const StepCheck answer = co_await try_step(context, install, step, *node);
      if (!answer.hold || (answer.lacks_reboot_job && spec.may_skip_reboot)) {
        continue;
      }
      const std::string problem = describe_impossible_step(step.name(), node->name, *answer.hold);
      if (answer.is_transient || answer.is_forbidden) {
        findings.push_back(unknown(
            fmt::format("{}: the step {} cannot be tried out: {}", spec.what, step.name(), answer.hold->message),
            "run this as someone who may get podtemplates and create jobs in the controller's namespace"));
      } else {
        std::erase_if(spec.problems, [&](const std::string& each) {
          return each.starts_with(fmt::format("in steps, {} ", step.name())) && each.ends_with(answer.hold->message);
        });
        spec.problems.push_back(problem);
      }
    }
  }
  for (const std::string& problem : std::set(spec.problems.begin(), spec.problems.end())) {
    findings.push_back(failure(fmt::format("{}: {}", spec.what, problem),
                               fmt::format("kubectl describe {} says more", to_lower(spec.what))));
  }
  if (findings.empty()) {
    findings.push_back({.message = fmt::format("{} selects {}, and nothing is known to stop its steps", spec.what,
                                               count_of(spec.nodes.size(), "node"))});
  }
  co_return findings;
}

template <class T>
CheckedSpec common_part(std::string_view kind, const T& spec, const Install& install) {
  CheckedSpec checked{.what = fmt::format("{} {}", kind, spec.name), .steps = spec.steps};
  for (const Node& node : install.nodes) {
    if (spec.selects(node)) {
      checked.nodes.push_back(&node);
    }
  }
  if (!spec.spec_error.empty()) {
    checked.problems.push_back(spec.spec_error);
  }
  return checked;
}

CheckedSpec describe_spec(const Maintenance& maintenance, const Install& install, const app::Settings& settings) {
  CheckedSpec checked = common_part("Maintenance", maintenance, install);
  checked.flag = settings.maintenance ? "" : "--enable-maintenance";
  const json::value document = status_of(maintenance);
  const JsonView status(document);
  // Of a controller that is not a pod, only the status can tell whether it has a Prometheus.
  append(checked.problems,
         warnings_for(maintenance, checked.nodes, settings.prometheus_url || install.controllers.empty()));
  append(checked.problems, warnings_in(status));
  using enum HoldReason;
  for (const HoldReason reason : {InvalidSpec, MissingPrerequisite, Halted}) {
    if (status["reason"].text() == name_of(reason)) {
      checked.problems.push_back(status["message"].text());
    }
  }
  return checked;
}

CheckedSpec describe_spec(const RepairPolicy& policy, const Install& install, const app::Settings& settings) {
  CheckedSpec checked = common_part("RepairPolicy", policy, install);
  checked.flag = settings.repair ? "" : "--enable-node-repair";
  checked.may_skip_reboot = traits_of(policy.steps.back().kind).terminates;
  const json::value status = parse_json(policy.status).value_or(nullptr);
  for (const std::string& warning : JsonView(status)["warnings"].texts()) {
    // A pool may be empty for now, and policies may overlap on purpose.
    if (policy.spec_error.empty() && !checked.nodes.empty() && !warning.starts_with("It overlaps")) {
      checked.problems.push_back(warning);
    }
  }
  return checked;
}

template <class T>
Task<Findings> check_all(Context& context, const Install& install, std::string_view path, T (*decode)(JsonView)) {
  const auto listed = co_await kube::list_all(context.client, {.path = std::string(path)}, decode);
  if (!kube::ignore_not_found(listed)) {
    co_return Findings{unknown("they cannot be listed: " + listed.error().text(),
                               fmt::format("run this as someone who may list {}", path.substr(path.rfind('/') + 1)))};
  }
  Findings findings;
  for (const T& each : listed.value_or(std::vector<T>{})) {
    if constexpr (requires { each.is_complete; }) {
      if (each.is_complete) {
        continue;
      }
    }
    append(findings, co_await check_spec(context, install, describe_spec(each, install, install.settings(context))));
  }
  co_return findings;
}

}  // namespace

Task<Findings> check_maintenances(Context& context, const Install& install) {
  return check_all(context, install, store::maintenances_path, store::decode_maintenance);
}

Task<Findings> check_policies(Context& context, const Install& install) {
  return check_all(context, install, store::policies_path, store::decode_policy);
}

}  // namespace lifeboat::cli

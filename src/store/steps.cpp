#include <algorithm>

#include "core/base/text.hpp"
#include "store/spec_reader.hpp"

namespace lifeboat::store {
namespace {

constexpr std::string_view template_suffix = "Template";

Result<Step> decode_action(JsonView action) {
  const JsonView fence = action["fence"];
  const JsonView job = fence.exists() ? fence : action["job"];
  const JsonView remediation = action["remediationTemplate"];
  Step step{.kind = job.exists() ? StepKind::Job : StepKind::Remediation,
            .action = action["name"].text(),
            .source = {.api_version = remediation["apiVersion"].text(),
                       .kind = remediation["kind"].text(),
                       .namespace_name = remediation["namespace"].text(),
                       .name = (job.exists() ? job["podTemplate"] : remediation["name"]).text()},
            .retries = count_or_zero(job["retries"])};
  if (job.exists() == remediation.exists() || (fence.exists() && action["job"].exists()) || step.source.name.empty()) {
    return fail("it needs one of job.podTemplate, fence.podTemplate and remediationTemplate");
  }
  if (fence.exists()) {
    step.kind = StepKind::Fence;
  }
  if (remediation.exists() && (!step.source.api_version.contains('/') || !step.source.kind.ends_with(template_suffix) ||
                               step.source.kind == template_suffix)) {
    return fail("remediationTemplate needs an apiVersion with a group, and a kind that ends in Template");
  }
  if (action["timeout"].exists()) {
    step.timeout = parse_duration(action["timeout"].text()).value_or(0s);
  }
  return step.timeout > 0s ? Result<Step>(step) : fail("timeout is not a duration of more than 0");
}

}  // namespace

Result<std::vector<Step>> decode_steps(JsonView spec) {
  const std::vector<JsonView> actions = spec["actions"].items();
  std::vector<Step> steps;
  for (const std::string& name : spec["steps"].texts()) {
    if (!steps.empty() && traits_of(steps.back().kind).terminates) {
      return fail("in steps, nothing can follow {}", steps.back().name());
    }
    if (const auto built_in = parse_in<StepKind>(step_kind_names, name); built_in && !traits_of(*built_in).is_action) {
      steps.push_back({.kind = *built_in});
      continue;
    }
    const auto action = std::ranges::find(actions, name, [](JsonView each) { return each["name"].text(); });
    if (name.empty() || action == actions.end()) {
      return fail("steps has \"{}\", which is neither a built-in step nor one of the actions", excerpt(name, 40));
    }
    const auto step = decode_action(*action);
    RETURN_IF_ERROR_WHILE(fmt::format("in actions, \"{}\"", excerpt(name, 40)), step);
    steps.push_back(*step);
  }
  return steps.empty() ? fail("steps is empty") : Result<std::vector<Step>>(steps);
}

}  // namespace lifeboat::store

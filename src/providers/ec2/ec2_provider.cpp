#include "clouds/aws/auto_scaling.hpp"
#include "clouds/aws/ec2.hpp"
#include "core/base/assert.hpp"
#include "core/base/text.hpp"
#include "providers/base/provider.hpp"

namespace lifeboat::providers {
namespace {

bool has_ended(const aws::Instance& instance) {
  return instance.state == "terminated" || instance.state == "shutting-down";
}

bool is_in_group(const aws::Instance& instance) { return instance.tags.contains("aws:autoscaling:groupName"); }

std::string why_not_replaced(const std::string& id) {
  return fmt::format(
      "nothing would re-create instance {}, which is in no Auto Scaling group. To end it all the same, "
      "set terminateUngrouped: true",
      id);
}

Result<> done_unless_failed(const aws::Answer<>& answer, std::string_view doing, const std::string& instance) {
  return answer || answer.error().kind == aws::Failure::Kind::Absent
             ? Result<>()
             : fail("{} {}: {}", doing, instance, answer.error().message);
}

class Ec2Provider final : public Provider {
 public:
  Ec2Provider(aws::Client& client, const engine::Fleet& fleet)
      : client_(client), fleet_(fleet), lookups_(client, "instances are not ended") {}

  [[nodiscard]] std::string_view name() const override { return "ec2"; }
  [[nodiscard]] std::vector<Ownership> claims_on(const Node& node) const override;
  Task<StepCheck> confirm(StepRequest request) override;
  Task<Result<>> take_step(StepRequest request) override;
  Task<Power> power_of(Node node) override;
  Task<Result<GroupSize>> group_size(NodeRecord replaced) override;

 private:
  Task<Result<std::optional<aws::Instance>>> describe(const Node& node);
  Task<Result<>> replace(StepRequest request);
  Task<Result<>> reboot(Node node);

  aws::Client& client_;
  const engine::Fleet& fleet_;
  aws::InstanceLookups lookups_;
};

std::vector<Ownership> Ec2Provider::claims_on(const Node& node) const {
  const std::string instance = aws::instance_of(node.provider_id);
  if (instance.empty()) {
    return {};
  }
  return {{.provider = std::string(name()),
           .machine = "instance " + instance,
           .identity = instance,
           .steps = {StepKind::Reboot, StepKind::Replace},
           .default_conditions = eks_conditions()}};
}

Task<Result<std::optional<aws::Instance>>> Ec2Provider::describe(const Node& node) {
  const std::string id = aws::instance_of(node.provider_id);
  const auto found = co_await lookups_.ask(id);
  CO_RETURN_IF_ERROR_WHILE(fmt::format("looking up {}", id), found);
  // In the wrong region, every instance would seem to be gone.
  if (const auto parts = split(node.provider_id, '/');
      !*found && parts.size() == 3 && !parts[1].starts_with(client_.region())) {
    co_return fail("{} is in {}, and the region is {}: check --aws-region", id, excerpt(parts[1], 40),
                   client_.region());
  }
  co_return *found;
}

Task<StepCheck> Ec2Provider::confirm(StepRequest request) {
  using enum HoldReason;
  const std::string id = aws::instance_of(request.node.provider_id);
  const auto found = co_await describe(request.node);
  if (!found) {
    co_return {.hold = Hold{MachineUnconfirmed, found.error().message}, .is_transient = true};
  }
  if (!*found) {
    co_return {.hold = Hold{MachineUnconfirmed,
                            fmt::format("EC2 does not know instance {}, which may be in another account", id)}};
  }
  if (traits_of(request.step.kind).terminates && !request.may_go_unreplaced && !is_in_group(**found) &&
      !has_ended(**found)) {
    co_return {.hold = Hold{NoStepLeft, why_not_replaced(id)}};
  }
  co_return {.machine_started = (*found)->launched,
             .scaling_group = value_at((*found)->tags, "aws:autoscaling:groupName")};
}

Task<Result<>> Ec2Provider::take_step(StepRequest request) {
  assert_that(request.step.kind == StepKind::Reboot || request.step.kind == StepKind::Replace,
              "EC2 gets only the steps that it claims");
  return request.step.kind == StepKind::Reboot ? reboot(request.node) : replace(request);
}

Task<Result<>> Ec2Provider::replace(StepRequest request) {
  const std::string id = aws::instance_of(request.node.provider_id);
  const auto instance = co_await describe(request.node);
  CO_RETURN_IF_ERROR(instance);
  if (!*instance || has_ended(**instance)) {
    co_return {};
  }
  if (is_in_group(**instance)) {
    const auto answer = co_await aws::replace_in_group(client_, id);
    // If the group does not know it, it was detached and kept the tag.
    if (answer || answer.error().kind != aws::Failure::Kind::Absent) {
      co_return done_unless_failed(answer, "terminating", id);
    }
  }
  if (!request.may_go_unreplaced) {
    co_return fail("{}", why_not_replaced(id));
  }
  co_return done_unless_failed(co_await aws::terminate_instance(client_, id), "terminating", id);
}

Task<Result<>> Ec2Provider::reboot(Node node) {
  const std::string id = aws::instance_of(node.provider_id);
  const auto answer = co_await aws::reboot_instance(client_, id);
  if (answer) {
    co_return {};
  }
  co_return std::unexpected(Error{.message = fmt::format("rebooting {}: {}", id, answer.error().message),
                                  .may_have_taken_effect = answer.error().is_outcome_unknown()});
}

Task<Result<GroupSize>> Ec2Provider::group_size(NodeRecord replaced) {
  const std::string id = aws::instance_of(replaced.provider_id);
  const std::string& name = replaced.operation.scaling_group;
  if (name.empty()) {
    co_return {};
  }
  const auto capacity = co_await aws::describe_capacity(client_, name);
  if (!capacity) {
    co_return {};
  }
  GroupSize group{.owner = "Auto Scaling group " + excerpt(name), .wanted = capacity->desired};
  for (const auto& [each, weight] : capacity->weights) {
    if (const auto nodes = fleet_.nodes_on(each); each != id && !nodes.empty()) {
      group.count(nodes.front(), replaced.operation.began, weight);
    }
  }
  co_return group;
}

Task<Power> Ec2Provider::power_of(Node node) {
  const auto instance = co_await describe(node);
  if (!instance || !*instance) {
    co_return instance ? Power::Gone : Power::Unknown;
  }
  const std::string& state = (*instance)->state;
  if (state == "stopped") {
    co_return Power::Stopped;
  }
  co_return state == "terminated" ? Power::Off : Power::On;
}

}  // namespace

std::unique_ptr<Provider> make_ec2_provider(const Services& services) {
  return services.aws != nullptr ? std::make_unique<Ec2Provider>(*services.aws, services.fleet) : nullptr;
}

}  // namespace lifeboat::providers

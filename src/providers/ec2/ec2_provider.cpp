#include "providers/ec2/ec2_provider.hpp"

#include "clouds/aws/auto_scaling.hpp"
#include "clouds/aws/ec2.hpp"
#include "core/base/assert.hpp"
#include "core/base/text.hpp"

namespace lifeboat::providers {
namespace {

Result<> done_unless_failed(const aws::Answer<>& answer, std::string_view doing, const std::string& instance) {
  return answer || answer.error().kind == aws::Failure::Kind::Absent
             ? Result<>()
             : fail("{} {}: {}", doing, instance, answer.error().message);
}

class Ec2Provider final : public Provider {
 public:
  explicit Ec2Provider(aws::Client& client);

  [[nodiscard]] std::string_view name() const override { return "ec2"; }
  [[nodiscard]] std::vector<Ownership> claims_on(const Node& node) const override;
  Task<Result<>> take_step(RepairStep step, Node node, bool pods_remain) override;
  Task<Power> power_of(Node node) override;

 private:
  Task<Result<std::optional<aws::Instance>>> describe(const Node& node);
  Task<Result<>> replace(Node node);
  Task<Result<>> reboot(Node node);

  aws::Client& client_;
  aws::InstanceLookups lookups_;
};

Ec2Provider::Ec2Provider(aws::Client& client) : client_(client), lookups_(client, "instances are not ended") {}

std::vector<Ownership> Ec2Provider::claims_on(const Node& node) const {
  const std::string instance = aws::instance_of(node.provider_id);
  if (instance.empty()) {
    return {};
  }
  return {{.provider = std::string(name()),
           .machine = "instance " + instance,
           .steps = {RepairStep::Reboot, RepairStep::Replace},
           .default_conditions = eks_conditions()}};
}

Task<Result<std::optional<aws::Instance>>> Ec2Provider::describe(const Node& node) {
  const std::string id = aws::instance_of(node.provider_id);
  const auto found = co_await lookups_.ask(id);
  if (!found) {
    co_return fail("looking up {}: {}", id, found.error().message);
  }
  // In the wrong region, every instance would seem to be gone.
  if (const auto parts = split(node.provider_id, '/');
      !*found && parts.size() == 3 && !parts[1].starts_with(client_.region())) {
    co_return fail("{} is in {}, and the region is {}: check --aws-region", id, excerpt(parts[1], 40),
                   client_.region());
  }
  co_return *found;
}

Task<Result<>> Ec2Provider::take_step(RepairStep step, Node node, bool /*pods_remain*/) {
  switch (step) {
    case RepairStep::Reboot:
      return reboot(std::move(node));
    case RepairStep::Replace:
      return replace(std::move(node));
  }
  assert_exhaustive();
}

Task<Result<>> Ec2Provider::replace(Node node) {
  const std::string id = aws::instance_of(node.provider_id);
  const auto instance = co_await describe(node);
  if (!instance) {
    co_return std::unexpected(instance.error());
  }
  if (!*instance || (*instance)->state == "terminated" || (*instance)->state == "shutting-down") {
    co_return {};
  }
  if ((*instance)->tags.contains("aws:autoscaling:groupName")) {
    const auto answer = co_await aws::replace_in_group(client_, id);
    // If the group does not know it, it was detached and kept the tag.
    if (answer || answer.error().kind != aws::Failure::Kind::Absent) {
      co_return done_unless_failed(answer, "terminating", id);
    }
  }
  co_return done_unless_failed(co_await aws::terminate_instance(client_, id), "terminating", id);
}

Task<Result<>> Ec2Provider::reboot(Node node) {
  const std::string id = aws::instance_of(node.provider_id);
  co_return done_unless_failed(co_await aws::reboot_instance(client_, id), "rebooting", id);
}

Task<Power> Ec2Provider::power_of(Node node) {
  const auto instance = co_await describe(node);
  if (!instance || !*instance) {
    co_return instance ? Power::Gone : Power::Unknown;
  }
  const std::string& state = (*instance)->state;
  co_return state == "stopped" || state == "terminated" ? Power::Off : Power::On;
}

}  // namespace

std::unique_ptr<Provider> make_ec2_provider(const Services& services) {
  return services.aws != nullptr ? std::make_unique<Ec2Provider>(*services.aws) : nullptr;
}

}  // namespace lifeboat::providers

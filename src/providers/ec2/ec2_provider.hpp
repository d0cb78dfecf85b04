#pragma once

#include <optional>
#include <string>
#include <vector>

#include "clouds/aws/ec2.hpp"
#include "providers/base/provider.hpp"

namespace lifeboat::providers {

// The instance in a Node's providerID, through EC2 and Auto Scaling.
class Ec2Provider final : public Provider {
 public:
  explicit Ec2Provider(aws::Client& client);

  [[nodiscard]] std::string_view name() const override { return "ec2"; }
  [[nodiscard]] std::vector<Ownership> claims_on(const Node& node) const override;
  Task<Result<>> replace(Node node, bool pods_remain) override;
  Task<Result<>> reboot(Node node) override;
  Task<Power> power_of(Node node) override;

 private:
  Task<Result<std::optional<aws::Instance>>> describe(const Node& node);

  aws::Client& client_;
  aws::InstanceLookups lookups_;
};

}  // namespace lifeboat::providers

#pragma once

#include "cloud.hpp"

namespace lifeboat::simulation {

net::Response aws_error(int status, std::string_view code, std::string_view message);

// The cloud's APIs, as Lifeboat calls them.
class AwsApi {
 public:
  AwsApi(const Timeline& timeline, const Scenario& scenario, Cloud& cloud)
      : timeline_(&timeline), scenario_(&scenario), cloud_(&cloud) {}

  void serve(const std::shared_ptr<Exchange>& exchange);
  static net::Response read_metadata(const Instance& instance, const std::string& path);

  // Each is told before the call takes effect.
  std::function<void(const Instance&)> on_hook_completed;
  std::function<void(const Instance&, bool ends)> on_instance_touched;  // Ended, or rebooted.

 private:
  [[nodiscard]] std::string describe_instances(const Parameters& form) const;
  [[nodiscard]] std::string describe_hooks() const;
  [[nodiscard]] std::string describe_group() const;
  bool act_on_hook(const std::string& action, const Parameters& form);
  void end_instance(const std::string& action, const Parameters& form);

  const Timeline* timeline_;
  const Scenario* scenario_;
  Cloud* cloud_;
};

}  // namespace lifeboat::simulation
